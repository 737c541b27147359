"""The frames of a distance method in 2-D.

Each iteration has two phases: the update of the iterate, and the support query at the new iterate.
A step of Gilbert's algorithm can instead be split into its direction, vertex and line search.
"""

from dataclasses import replace

import numpy as np

from polydist._core.results import Distance
from polydist._utils.arrays import Points, Vector, compute_norm, normalize_vector
from polydist.plot._animation.progress import format_bounds, format_step_bounds, format_step_title
from polydist.plot._figures.body_marks import add_body
from polydist.plot._figures.inputs import (
    are_samples,
    choose_scene_scaling,
    describe_bodies,
    set_input_coordinates,
)
from polydist.plot._figures.separation_marks import add_bodies, add_origin
from polydist.plot._figures.trace import (
    DIFFERENCE_LABEL_SUFFIX,
    build_distance_trace_scene,
    format_bound_label,
)
from polydist.plot._figures.traced_results import compute_best_bounds, require_trace
from polydist.plot._scene.geometry import (
    compute_box_diagonal,
    compute_minkowski_difference,
    compute_outline,
    rotate_90,
)
from polydist.plot._scene.marks import (
    ArrowMark,
    CoordinateSystem,
    Label,
    LineMark,
    PolygonMark,
    RightAngleMark,
    ScatterMark,
    Scene,
)

_TWO_FRAME_STEP_COUNT = 3
"""This many initial steps get a separate frame for each phase."""


class DistanceFrames:
    """Builds the frames of one traced `Distance`, on background scenes that all frames share.

    With two bodies, a frame shows the iterates p and q, and for a simplex method also g = p − q in
    the Minkowski difference. With one body it shows only g.
    """

    def __init__(self, result: Distance, column_names: tuple[str, ...] | None) -> None:
        self._result = result
        self._trace = require_trace(result)
        # Both arrays have the shape (n_steps, 2 bodies, 2 coordinates).
        self._iterates = np.array([step.points for step in self._trace])
        self._support_points = np.array([step.vertices for step in self._trace])
        self._g = self._iterates[:, 0] - self._iterates[:, 1]
        a, b = result.bodies
        self._is_single_body = b is None
        is_sample = are_samples(a, b)
        self._bodies_background = Scene()
        self._difference_background = Scene(coordinate_system=CoordinateSystem(is_sample=is_sample))
        if self._is_single_body:
            outline = add_body(self._difference_background, a, "positive")
            self._difference_background.add(*outline.labels)
            self._difference_outline = outline.outer_vertices
        else:
            outline_a, outline_b = add_bodies(self._bodies_background, result, (None, None))
            self._bodies_background.add(*outline_a.labels, *outline_b.labels)
            self._body_vertices = np.vstack([outline_a.outer_vertices, outline_b.outer_vertices])
            vertices = compute_minkowski_difference(compute_outline(a), compute_outline(b))
            self._difference_outline = vertices
            self._difference_background.add(
                PolygonMark("hull", "positive.hull", vertices),
                Label("name", "positive.label", vertices, "all $p - q$", inside_polygon=True),
            )
        drawn_origin = add_origin(
            self._difference_background, self._difference_outline, self._g[-1]
        )
        self._is_origin_visible = not drawn_origin.any()
        difference_suffix = "" if self._is_single_body else DIFFERENCE_LABEL_SUFFIX
        for scene, label_suffix in (
            (self._bodies_background, ""),
            (self._difference_background, difference_suffix),
        ):
            describe_bodies(scene, result.bodies, 2, result.weights, label_suffix)
            set_input_coordinates(scene, 2, column_names, is_sample, label_suffix)

    def build_frames(
        self, step_indices: list[int], is_full_run: bool, split_steps: bool
    ) -> list[list[Scene]]:
        """Return the frames of `step_indices`, each as one scene per panel.

        With `is_full_run`, the first steps get two frames each. For one body, the last frame then
        has the title of `plot.trace`, and the frames that fall in its inset have that inset.
        With `split_steps`, those first steps, or else all of `step_indices`, get three frames each.
        """
        two_frame_count = min(_TWO_FRAME_STEP_COUNT, len(self._trace) - 1) if is_full_run else 0
        split_count = two_frame_count if is_full_run else len(self._trace) - 1
        frames = []
        for k in step_indices:
            if split_steps and k < split_count:
                frames += [[scene] for scene in self._build_split_step(k)]
            else:
                phases = (False, True) if k < two_frame_count else (True,)
                frames += [self._build_panels(k, show_support) for show_support in phases]
        if is_full_run and self._is_single_body:
            summary = build_distance_trace_scene(self._result)
            frames[-1][0].title = summary.title
            region = summary.inset_region
            for k, frame in zip(
                step_indices[:_TWO_FRAME_STEP_COUNT:-1], frames[::-1], strict=False
            ):
                if region and compute_norm(self._g[k] - region.center) < region.radius:
                    frame[0].inset_region = region
        return frames

    def _build_panels(self, k: int, show_support: bool) -> list[Scene]:
        build = self._build_difference_scene if self._is_single_body else self._build_bodies_scene
        main_panel = build(k, show_support)
        main_panel.title = format_step_title(self._result, k)
        main_panel.note = (
            format_step_bounds(self._result, k) if show_support else self._describe_update(k)
        )
        if self._is_single_body or self._trace[k].simplex is None:
            return [main_panel]
        simplex_panel = self._build_difference_scene(k, show_support)
        simplex_panel.title = "The simplex approaches the origin"
        simplex_panel.note = "$g = p - q$"
        return [main_panel, simplex_panel]

    def _build_split_step(self, k: int) -> list[Scene]:
        """Return the scenes of the direction, the vertex and the line search from step `k`."""
        is_single = self._is_single_body
        build = self._build_difference_scene if is_single else self._build_bodies_scene
        scenes = [build(k, False), build(k, True), build(k + 1, False)]
        scaling = choose_scene_scaling(scenes[0])
        outline = self._difference_outline if is_single else self._body_vertices
        g = self._g[k]
        fraction = min(
            0.18 * compute_box_diagonal(scaling(outline)) / compute_norm(scaling(g)), 0.4
        )
        for i, (name, sign) in enumerate([("g", -1)] if is_single else [("p", -1), ("q", 1)]):
            start, vertex = self._iterates[k, i], self._support_points[k, i]
            arrow = ArrowMark(
                f"{name}_direction",
                "algorithm.curve",
                np.array([start, start + sign * fraction * g]),
            )
            scenes[0].add(arrow)
            scenes[1].add(arrow)
            scenes[2].add(ScatterMark(f"{name}_vertex", "ink.ring", vertex[None]))
        for scene in scenes[:2]:  # a bold pair would hide the arrows
            scene.marks = [
                replace(mark, role="algorithm.thin") if mark.name == "pair" else mark
                for mark in scene.marks
            ]
        if is_single:
            next_g, vertex = self._g[k + 1], self._support_points[k, 0]
            if compute_norm(scaling(vertex - next_g)) > 0.02 * compute_box_diagonal(
                scaling(outline)
            ):
                scenes[2].add(Label("vertex_label", "ink.symbol", vertex[None], "$v$"))
                scenes[2].add(
                    RightAngleMark("right_angle", "ink.thin", np.array([next_g, 0 * g, vertex]))
                )
            if self._is_origin_visible:
                scenes[0].add(LineMark("direction", "ink.thin", np.array([g, 0 * g])))
                scenes[2].add(LineMark("direction", "ink.thin", np.array([next_g, 0 * g])))
        direction = f"$-g_{{{k}}}$" if is_single else "$q - p$"
        target = "point nearest to the origin" if is_single else "best step towards the vertices"
        descriptions = (
            f"Direction: {direction}, towards the {'origin' if is_single else 'other set'}",
            f"Vertex: the extreme point of {'the' if is_single else 'each'} set in that direction",
            f"Line search: the {target}",
        )
        # The vertex proves a lower bound, and the line search lowers the upper bound.
        lower, upper = compute_best_bounds(self._result, k)
        previous_lower = compute_best_bounds(self._result, k - 1)[0] if k else 0.0
        next_upper = compute_best_bounds(self._result, k + 1)[1]
        bounds = (previous_lower, upper), (lower, upper), (lower, next_upper)
        for scene, description, scene_bounds in zip(scenes, descriptions, bounds, strict=True):
            scene.title = format_step_title(self._result, k + 1)
            scene.note = f"{description}\n{format_bounds(self._result, *scene_bounds)}"
        return scenes

    def _describe_update(self, k: int) -> str:
        if k == 0:
            if self._is_single_body:
                return "Start anywhere in the set"
            return "Start with a point of each set"
        target = "the origin" if self._is_single_body else "each other"
        if self._trace[k].simplex is not None:
            return f"Add the vertex, and move within the simplex, nearest to {target}"
        return f"Minimize the distance to {target} along this step"

    def _build_difference_scene(self, k: int, show_support: bool) -> Scene:
        """Show g = p − q at step `k`, and optionally its support line and lower bound."""
        scene = self._difference_background.copy()
        step = self._trace[k]
        support_points = self._support_points[:, 0] - self._support_points[:, 1]
        simplex = None if step.simplex is None else step.simplex[0] - step.simplex[1]
        self._add_iterate(scene, "g", k, self._g, support_points, simplex, f"$g_{{{k}}}$")
        g, v = self._g[k], support_points[k]
        scale = compute_box_diagonal(self._difference_outline) or compute_norm(self._g[0])
        if not show_support or compute_norm(g) <= 1e-9 * scale:
            return scene
        normal = normalize_vector(g)
        lower_bound = float(v @ normal)
        # The projection of g on the support line, which is also the projection of the origin.
        if self._is_origin_visible:
            projection = lower_bound * normal
            normal_line = np.array([g, projection, 0 * g])
        else:
            projection = g + float((v - g) @ normal) * normal
            normal_line = np.array([g, projection])
        support_line = _compute_line_segment(v, normal, np.array([v, projection]), 0.14 * scale)
        far_endpoint = support_line[np.hypot(*(support_line - v).T).argmax()]
        scene.add(
            LineMark("support_line", "ink.bound", support_line, extent="unbounded"),
            LineMark("direction", "ink.thin", normal_line, extent="crop"),
            RightAngleMark("right_angle", "ink.thin", np.array([projection, g, far_endpoint])),
            ScatterMark("vertex", "ink.ring", v[None]),
        )
        if compute_norm(v - g) > 0.02 * scale:
            scene.add(Label("vertex_label", "ink.symbol", v[None], "$v$"))
        if self._is_origin_visible and lower_bound > 0:
            anchors = np.outer([0.4, 0.5, 0.6], projection)
            scene.add(
                LineMark(
                    "lower_bound", "ink.boundary", np.array([0 * g, projection]), extent="crop"
                ),
                Label(
                    "lower_label",
                    "ink.label",
                    anchors,
                    format_bound_label(self._result, k),
                    optional=True,
                ),
            )
        return scene

    def _build_bodies_scene(self, k: int, show_support: bool) -> Scene:
        """Show p and q at step `k`, and optionally their support lines and the slab between."""
        scene = self._bodies_background.copy()
        simplices = self._trace[k].simplex
        p, q = self._iterates[k]
        scale = compute_box_diagonal(self._body_vertices)
        coincide = compute_norm(p - q) <= 1e-9 * scale
        texts = ("$p = q$", "") if coincide else ("$p$", "$q$")
        for i, name in enumerate("pq"):
            simplex = None if simplices is None else simplices[i]
            self._add_iterate(
                scene, name, k, self._iterates[:, i], self._support_points[:, i], simplex, texts[i]
            )
        scene.add(LineMark("pair", "algorithm.pair", self._iterates[k]))
        if show_support and not coincide:
            normal = normalize_vector(p - q)
            u, v = self._support_points[k]
            # The lines span only these points, since longer lines would enlarge the viewport.
            spanned_points = np.array([p, q, u, v])
            line_a = _compute_line_segment(u, normal, spanned_points, 0.12 * scale)
            line_b = _compute_line_segment(v, normal, spanned_points, 0.12 * scale)
            scene.add(
                LineMark("support_line_a", "positive.bound", line_a, extent="unbounded"),
                LineMark("support_line_b", "negative.bound", line_b, extent="unbounded"),
                ScatterMark("vertices", "ink.ring", self._support_points[k]),
            )
            if (u - v) @ normal > 0:
                scene.add(
                    PolygonMark(
                        "slab", "band.band", np.vstack([line_a, line_b[::-1]]), extent="unbounded"
                    )
                )
        return scene

    def _add_iterate(
        self,
        scene: Scene,
        name: str,
        k: int,
        iterates: Points,
        support_points: Points,
        simplex: Points | None,
        text: str,
    ) -> None:
        """Add ``iterates[k]``, the path that leads to it, and its simplex or search segment."""
        previous = max(k - 1, 0)
        current_xy = iterates[k : k + 1]
        step_role = "algorithm.steps" if self._is_single_body else "algorithm.tail"
        marker_role = "algorithm.iterates" if self._is_single_body else "algorithm.ends"
        scene.add(
            LineMark(f"{name}_earlier", "algorithm.tail", iterates[: previous + 1]),
            LineMark(f"{name}_move", step_role, iterates[previous : k + 1]),
            ScatterMark(name, marker_role, current_xy),
        )
        if text:
            scene.labels.insert(0, Label(f"{name}_label", "algorithm.symbol", current_xy, text))
        if simplex is not None:
            scene.add(PolygonMark(f"{name}_simplex", "algorithm.shell", simplex))
            scene.add(ScatterMark(f"{name}_corners", "algorithm.faint", simplex))
        elif k and _is_on_ray(iterates[k], iterates[previous], support_points[previous]):
            segment = np.array([iterates[k], support_points[previous]])
            scene.add(LineMark(f"{name}_aim", "algorithm.construction", segment))


def _compute_line_segment(
    point: Vector, normal: Vector, spanned_points: Points, padding: float
) -> Points:
    """Return the part of a line that spans the projections of `spanned_points`, plus `padding`."""
    tangent = rotate_90(normal)
    offsets = (spanned_points - point) @ tangent
    return np.asarray(point + np.outer([offsets.min() - padding, offsets.max() + padding], tangent))


def _is_on_ray(point: Vector, start: Vector, target: Vector) -> bool:
    """Return whether `point` differs from `start`, and lies on the ray from it through `target`."""
    return bool(
        compute_norm(point - start) > 0
        and normalize_vector(point - start) @ normalize_vector(target - start) > 1 - 1e-9
    )
