"""Formatting of scene text, which is plain text with mathtext between dollar signs."""

import math
import re
import textwrap
from collections.abc import Mapping, Sequence
from contextvars import ContextVar
from typing import Self, SupportsIndex

import numpy as np
from numpy.typing import NDArray

UNICODE_SYMBOLS = {
    "Vert": "‖", "times": "×", "cdot": "·", "star": "⋆", "pm": "±", "leq": "≤", "geq": "≥",
    "mu": "μ", "sigma": "σ", "gamma": "γ", "alpha": "α", "nu": "ν", "varepsilon": "ε",
    "Delta": "Δ", "Sigma": "Σ", "pi": "π", "to": "→", "sqrt": "√",
}  # fmt: skip
FORMULA_PATTERN = re.compile(r"((?<!\\)\$.+?(?<!\\)\$)")
"""Matches a formula with its dollar signs, as one group."""
EXACT_LABELS: ContextVar[Mapping[float, str] | None] = ContextVar("exact_labels", default=None)
"""While an exact result is drawn, the mathtext of its numbers, keyed by their magnitudes."""
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class _TaggedText(str):
    """A string whose type records its author, and is kept by the edits that figures apply."""

    def __add__(self, suffix: str, /) -> Self:
        return type(self)(super().__add__(suffix))

    def replace(self, old: str, new: str, /, count: SupportsIndex = -1) -> Self:
        return type(self)(super().replace(old, new, count))

    def rstrip(self, characters: str | None = None, /) -> Self:
        return type(self)(super().rstrip(characters))

    def removeprefix(self, prefix: str, /) -> Self:
        return type(self)(super().removeprefix(prefix))


class UserText(_TaggedText):
    """Scene text from the user. A theme's words, symbols and decimal mark do not apply to it."""


class LibraryText(_TaggedText):
    """The library's own text, where it is passed to a function that expects a user's text."""


class Formula(UserText):
    r"""A string whose parts between dollar signs are rendered as mathematics.

    A ``title``, ``note``, caption or name is drawn literally unless it is a `Formula`.

    Examples
    --------
    >>> from polydist import plot
    >>> plot.hull([[0, 0], [2, 0], [1, 1]], title=plot.Formula("$n = 3$ points"))
    Picture('$n = 3$ points')
    """


def plain(words: object) -> str:
    r"""Escape dollar signs, so that the text is drawn literally and not as mathematics.

    Parameters
    ----------
    words : object
        Converted with `str`. A `Formula` is returned unchanged.

    Returns
    -------
    str

    Examples
    --------
    >>> from polydist import plot
    >>> print(plot.plain("$5"))
    \$5
    """
    if isinstance(words, Formula | LibraryText):
        return words
    return UserText(str(words).replace("$", r"\$"))


def as_user_text(text: str) -> str:
    """Tag `text` as `UserText` without escaping it, unless it already has a tag."""
    return text if isinstance(text, _TaggedText) else UserText(text)


def as_library_text(text: str) -> str:
    """Tag `text` as `LibraryText`, unless it already has a tag."""
    return text if isinstance(text, _TaggedText) else LibraryText(text)


def unwrap_plain_numbers(text: str) -> str:
    """Remove the dollar signs around unsigned decimal numbers, since mathtext is slow to parse."""
    return FORMULA_PATTERN.sub(
        lambda match: match[0][1:-1] if re.fullmatch(r"\$[\d.]+\$", match[0]) else match[0], text
    )


def to_alt_text(text: str) -> str:
    """Convert the mathtext in `text` to Unicode, for a web page or a screen reader."""

    def convert_formula(formula: re.Match[str]) -> str:
        source = re.sub(
            r"\\([a-zA-Z]+)", lambda m: UNICODE_SYMBOLS.get(m[1], m[1]), formula[0][1:-1]
        )
        source = re.sub(r"\^\{?(-?\d+)\}?", lambda m: m[1].translate(_SUPERSCRIPTS), source)
        source = re.sub(r"_\{?(\d+)\}?", lambda m: m[1].translate(_SUBSCRIPTS), source)
        return re.sub(r"\\[!,;]|[\\{}]", "", source).replace("-", "−")

    return FORMULA_PATTERN.sub(convert_formula, text).replace(r"\$", "$")


def format_name(name: object, is_narrow: bool = False) -> str:
    """Escape a user-supplied name, and wrap it to at most 3 lines of 20 characters.

    With `is_narrow`, a line has only 12 characters, or as many as the longest word.
    """
    if isinstance(name, Formula | LibraryText):
        return name
    text = str(name)
    if re.fullmatch(r"-[\d.]+", text):
        text = text.replace("-", "−")
    line_length = (
        min(max([12, *map(len, text.split())]), 20) if is_narrow and len(text) < 30 else 20
    )
    return plain(textwrap.fill(text, line_length, max_lines=3, placeholder="…"))


def format_names(names: Sequence[object], expected_count: int) -> list[str]:
    """Check the length of a user's `names` argument, and apply `format_name` to each item."""
    names = [names] if isinstance(names, str) else names
    if len(names) != expected_count:
        raise ValueError(
            f"names has length {len(names)}. Give {expected_count}, one for each hull or class."
        )
    return [format_name(name) for name in names]


def get_default_class_names(classes: NDArray[np.generic]) -> list[object]:
    """Return a display name for each label. Numbers and single letters get the prefix "class"."""
    if classes.dtype.kind in "biuf":
        return [LibraryText(f"class {label}".replace("-", "−")) for label in classes]
    if all(len(str(label)) == 1 for label in classes):
        return [LibraryText(f"class {plain(label)}") for label in classes]
    return list(classes)


def find_exact_label(value: float) -> str | None:
    """Return the fraction or root in `EXACT_LABELS` that equals `value` up to rounding, if any."""
    for magnitude, label in (EXACT_LABELS.get() or {}).items():
        if math.isclose(abs(value), magnitude, rel_tol=1e-9):
            return f"-{label}" if value < 0 else label
    return None


def format_number(value: float, digits: int = 3) -> str:
    """Format `value` as mathtext, without dollar signs, to `digits` significant digits.

    Trailing zeros are kept only if the value was rounded: 1.3038 gives "1.30", and 2.0 gives "2".
    """
    if label := find_exact_label(value):
        return label
    text = f"{value:.{digits}g}"
    is_rounded = not math.isclose(float(text), value, rel_tol=1e-9)
    mantissa, _, exponent = (f"{value:#.{digits}g}" if is_rounded else text).partition("e")
    mantissa = mantissa.rstrip(".")
    if not exponent:
        return mantissa
    if 0 < int(exponent) < 6:
        return f"{float(text):.0f}"
    power = f"10^{{{int(exponent)}}}"
    return power if mantissa == "1" else rf"{mantissa} \times {power}"


def format_mu(mu: float) -> str:
    """Format the equation "μ = value" as mathtext, as a unit fraction if `mu` is one."""
    denominator = round(1 / mu)
    is_unit_fraction = denominator > 1 and abs(denominator * mu - 1) < 1e-9
    return rf"$\mu = {f'1/{denominator}' if is_unit_fraction else format_number(mu)}$"
