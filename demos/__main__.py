"""Rebuild the gallery, or some of its figures: python -m demos [NAME ...].

Each script in this directory draws one figure, and can also be run directly. The first paragraph of
its docstring is the caption, and a line "Figure 3 of the gallery." sets its position. It defines
`still(theme)`, which returns a picture, or one of `steps(theme)` and `animation(theme)`, which
return frames, or both kinds. Without `still`, the last frame is the still image.
"""

import argparse
import ast
import html
import re
import runpy
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from PIL import Image

from polydist.plot import Picture, Steps

DEMO_DIRECTORY = Path(__file__).parent
FIGURE_DIRECTORY = DEMO_DIRECTORY.parent / "figures"
STILL_FORMATS = ["png", "svg", "pdf", "tikz", "pgf"]
ANIMATION_SUFFIXES = {"gif": ".gif", "html": ".html", "beamer": "_steps.pdf", "strip": "_strip.png"}
UNNUMBERED = 1000
SECTION_TITLES = {
    1: "Geometry of Support Vector Machines (after Jaggi 2008)",
    18: "Inference on Graphs with Support Vector Machines (after Vert 2004)",
    28: "Frank-Wolfe methods and further topics",
    UNNUMBERED: "More examples",
}
INTRODUCTION = """\
# Gallery

The figures for two lectures, in order. Each is drawn by a short script that you can copy, edit and
run (see [Plotting](../docs/plotting.md)). Run these commands in the root of the repository:

```sh
python -m demos                                  # every figure, and this page
python -m demos hull_distance --format beamer    # one PDF page per step, with Beamer overlays
python -m demos --theme dark --format svg html   # into figures/dark/
```

The themes are `slide`, `dark`, `paper` and `beamer`. Still images can be saved as `png`, `svg`,
`pdf`, `tikz` and `pgf`.
Step sequences and animations can be saved as `gif`, `html` (a player), `beamer` and `strip`
(a filmstrip). Data is synthetic unless its source is named.
"""


@dataclass(frozen=True, order=True)
class Demo:
    """A demo script, with the metadata parsed from its source."""

    number: int
    name: str
    caption: str
    entry_points: frozenset[str]

    @classmethod
    def read(cls, script: Path) -> Self:
        """Parse a script without running it."""
        tree = ast.parse(script.read_text(encoding="utf-8"))
        docstring = ast.get_docstring(tree) or ""
        number_match = re.search(r"^Figure (\d+) of the gallery", docstring, re.MULTILINE)
        names = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
        return cls(
            int(number_match[1]) if number_match else UNNUMBERED,
            script.stem,
            " ".join(docstring.split("\n\n")[0].split()),
            frozenset(names & {"still", "steps", "animation"}),
        )

    def draw(self, theme: str) -> tuple[Picture, Steps | None]:
        """Run the script, and return its still image and its frames, if it has any."""
        script = runpy.run_path(str(DEMO_DIRECTORY / f"{self.name}.py"))
        frames = next(
            (script[entry_point](theme) for entry_point in sorted(self.entry_points - {"still"})),
            None,
        )
        return script["still"](theme) if "still" in self.entry_points else frames[-1], frames

    def save(self, output_directory: Path, theme: str, formats: list[str]) -> list[Path]:
        """Write the figure in each of `formats` that applies to it, and return the paths."""
        still, frames = self.draw(theme)
        paths = [
            still.save(output_directory / f"{self.name}.{file_format}")
            for file_format in formats
            if file_format in STILL_FORMATS
        ]
        suffixes = [
            ANIMATION_SUFFIXES[file_format]
            for file_format in formats
            if frames and file_format in ANIMATION_SUFFIXES
        ]
        return paths + [frames.save(output_directory / (self.name + suffix)) for suffix in suffixes]

    def render_index_entry(self) -> str:
        """Return the figure's Markdown section of the gallery index."""
        name = self.name
        is_animation_only = self.entry_points == {"animation"}
        links = [f"[{name}.py](../demos/{name}.py)"]
        links += [
            f"[{entry_point}]({name}.gif)"
            for entry_point in sorted(self.entry_points - {"still"})
            if not is_animation_only
        ]
        links += [f"[still]({name}.png)"] * is_animation_only
        page = f"{name}_page.png"  # a document that the script writes, compiled
        links += [f"[compiled page]({page})"] * (FIGURE_DIRECTORY / page).exists()
        number = f"{self.number}. " * (self.number != UNNUMBERED)
        extension = "gif" if is_animation_only else "png"
        image = f'src="{name}.{extension}" alt="{html.escape(self.caption)}"'
        return (
            f"### {number}`{name}`\n\n{self.caption}\n\n"
            f'<img {image} height="360">\n\n{" · ".join(links)}\n'
        )


def list_demos() -> list[Demo]:
    """Return the demos in lecture order."""
    return sorted(Demo.read(script) for script in DEMO_DIRECTORY.glob("[!_]*.py"))


def render_gallery_index() -> str:
    """Return the Markdown text of figures/README.md."""
    blocks = [INTRODUCTION]
    for demo in list_demos():
        section_start = max(number for number in SECTION_TITLES if number <= demo.number)
        heading = f"## {SECTION_TITLES[section_start]}\n"
        blocks += [heading] * (heading not in blocks) + [demo.render_index_entry()]
    return "\n".join(blocks)


def recompress_png_files(paths: list[Path]) -> None:
    """Compress the PNG files among `paths` more, without loss, since the gallery is committed."""
    for path in paths:
        if path.suffix == ".png":
            with Image.open(path) as image:
                image.copy().save(path, optimize=True, dpi=image.info["dpi"])


def main(argv: list[str] | None = None) -> None:
    """Draw and save the figures selected by the command-line arguments."""
    demos = {demo.name: demo for demo in list_demos()}
    parser = argparse.ArgumentParser("python -m demos", description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help="the default is every figure")
    parser.add_argument("--theme", choices=["slide", "dark", "paper", "beamer"], default="slide")
    parser.add_argument(
        "--format", nargs="+", choices=[*STILL_FORMATS, *ANIMATION_SUFFIXES], default=["png", "gif"]
    )
    parser.add_argument("--out", type=Path, help="the default is figures/, or figures/THEME/")
    arguments = parser.parse_args(argv)
    if unknown := [name for name in arguments.names if name not in demos]:
        parser.error(f"There is no figure {unknown[0]!r}. Choose from {', '.join(demos)}.")
    output_directory = arguments.out or (
        FIGURE_DIRECTORY if arguments.theme == "slide" else FIGURE_DIRECTORY / arguments.theme
    )
    for name in arguments.names or demos:
        start = time.perf_counter()
        paths = demos[name].save(output_directory, arguments.theme, arguments.format)
        if output_directory == FIGURE_DIRECTORY:
            recompress_png_files(paths)
        files = ", ".join(f"{path.name} ({path.stat().st_size / 1e3:,.0f} kB)" for path in paths)
        print(f"{time.perf_counter() - start:5.1f} s  {files or f'{name} has no frames'}")
    if output_directory == FIGURE_DIRECTORY:
        (FIGURE_DIRECTORY / "README.md").write_text(render_gallery_index(), encoding="utf-8")
    print(f"Saved in {output_directory}")


if __name__ == "__main__":
    main()
