"""Application of a theme's words, symbols and decimal mark to the library's text in a scene."""

import re
from collections.abc import Callable
from dataclasses import is_dataclass, replace
from typing import Any

from polydist.plot._scene.marks import Scene
from polydist.plot._scene.text import FORMULA_PATTERN, UserText, plain
from polydist.plot._scene.themes import Theme

_NUMBER = r"\d{1,3}(?:,\d{3})+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)?"
_COORDINATE_SEPARATOR = r"(?<=[\d}]),(?=(?: |\\[,; ] ?)\{?[-−]?\d[^()]*\))"
_FORMULA_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER})|(?P<separator>{_COORDINATE_SEPARATOR})"
    r"|\\(?:math[a-z]+|text|operatorname)\{[^}]*\}|\\[a-zA-Z]+|\\.|[a-zA-Z]"
)
_TEXT_FIELDS = frozenset(
    {"title", "note", "labels", "text", "label", "ticks", "entries", "legend", "chart_axes"}
)
"""The fields of a scene and of its parts that hold text, or parts with text."""


def localize_scene(scene: Scene, theme: Theme) -> Scene:
    """Return `scene` in the notation of `theme`. `UserText` stays unchanged.

    The converted text is `UserText` too, so a second call returns the same scene.
    """
    if not theme.words and not theme.symbols and theme.decimal_mark == ".":
        return scene
    line = scene.scale_note
    is_appended = line and isinstance(scene.note, UserText) and scene.note.endswith(f"\n{line}")
    if is_appended and (converted_line := _TextConverter(theme, [])(line)) != line:
        scene = scene.copy()
        scene.note = UserText(scene.note.removesuffix(line) + converted_line)
    texts: list[str] = []

    def collect_text(text: str) -> str:
        texts.append(text)
        return text

    _map_scene_text(scene, collect_text)
    if all(isinstance(text, UserText) for text in texts):
        return scene
    converter = _TextConverter(theme, [text for text in texts if isinstance(text, UserText)])
    return _map_scene_text(
        scene, lambda text: text if isinstance(text, UserText) else UserText(converter(text))
    )


def _map_scene_text(scene: Scene, convert: Callable[[str], str]) -> Scene:
    """Return a copy of `scene` with `convert` applied to each text."""

    def map_fields(item: Any) -> dict[str, Any]:
        return {
            name: map_value(value) for name, value in vars(item).items() if name in _TEXT_FIELDS
        }

    def map_value(value: Any) -> Any:
        match value:
            case str():
                return convert(value)
            case dict():
                return {key: map_value(item) for key, item in value.items()}
            case (str(role), str(text)):  # an entry of a legend
                return role, convert(text)
            case list() | tuple():
                return type(value)(map(map_value, value))
        return replace(value, **map_fields(value)) if is_dataclass(value) else value  # type: ignore[type-var]

    mapped = scene.copy()
    vars(mapped).update(map_fields(scene))
    return mapped


class _TextConverter:
    """Converts text in one pass, so that a replacement is never replaced again.

    A title may quote a user's name, so each of `user_texts` is skipped wherever it occurs.
    """

    def __init__(self, theme: Theme, user_texts: list[str]) -> None:
        self._theme = theme
        names = sorted({text for text in user_texts if text.strip()}, key=len, reverse=True)
        name_pattern = (
            rf"(?<![\w.])(?:{'|'.join(map(_escape_phrase, names)) or '(?!)'})(?!\w|[.,]\d)"
        )
        formula_pattern = FORMULA_PATTERN.pattern[1:-1]
        placeholder = rf"({name_pattern}|{formula_pattern}|−?(?:{_NUMBER}))"
        self._phrases = [
            (re.compile(_build_phrase_pattern(phrase, placeholder)), phrase)
            for phrase in sorted(theme.words, key=len, reverse=True)
        ]
        phrase_pattern = "|".join(pattern.pattern for pattern, _ in self._phrases) or "(?!)"
        self._name_pattern = re.compile(name_pattern)
        self._token_pattern = re.compile(
            rf"(?P<phrase>{phrase_pattern})|{name_pattern}|(?P<formula>{formula_pattern})"
            rf"|(?P<number>{_NUMBER})|(?P<separator>{_COORDINATE_SEPARATOR})"
        )

    def __call__(self, text: str) -> str:
        parts, position = [], 0
        while token := self._token_pattern.search(text, position):
            name = self._name_pattern.match(text, token.start())
            if name and name.end() >= token.end():  # the longer match applies
                parts.append(text[position : name.end()])
                position = name.end()
            else:
                parts += [text[position : token.start()], self._convert_token(token)]
                position = token.end()
        return "".join(parts) + text[position:]

    def _convert_token(self, token: re.Match[str]) -> str:
        if token["phrase"]:
            return self._convert_phrase(token[0])
        if token["formula"]:
            return _FORMULA_TOKEN.sub(self._convert_formula_token, token[0])
        return self._convert_punctuation(token, ",", "\N{NO-BREAK SPACE}")

    def _convert_phrase(self, text: str) -> str:
        match, phrase = next(
            (match, phrase)
            for pattern, phrase in self._phrases
            if (match := pattern.fullmatch(text))
        )
        # The text is the whole phrase, so its values are converted without looking for phrases.
        values = [
            value if self._name_pattern.fullmatch(value) else self._convert_value(value)
            for value in match.groups()
        ]
        replacement = str(plain(self._theme.words[phrase]))
        if text[0].isupper() and phrase[0].islower():
            replacement = replacement[:1].upper() + replacement[1:]
        return replacement.format(*values)

    def _convert_value(self, value: str) -> str:
        if value.startswith("$"):
            return _FORMULA_TOKEN.sub(self._convert_formula_token, value)
        return self._convert_number(value, ",", "\N{NO-BREAK SPACE}")

    def _convert_formula_token(self, token: re.Match[str]) -> str:
        if token[0] in self._theme.symbols:
            return f"{{{self._theme.symbols[token[0]]}}}"
        return self._convert_punctuation(token, "{,}", r"\,")

    def _convert_punctuation(self, token: re.Match[str], comma: str, space: str) -> str:
        if token["separator"] and self._theme.decimal_mark == ",":
            return ";"
        return self._convert_number(token[0], comma, space) if token["number"] else token[0]

    def _convert_number(self, number: str, comma: str, space: str) -> str:
        """With a decimal comma, a `space` separates the thousands."""
        if self._theme.decimal_mark == ".":
            return number
        return number.translate({ord(","): space, ord("."): comma})


def _escape_phrase(phrase: str) -> str:
    """Return a pattern for `phrase`, in which any whitespace matches a space or a line break."""
    return r"\s".join(map(re.escape, re.split(r"\s", phrase)))


def _build_phrase_pattern(phrase: str, placeholder: str) -> str:
    """Return a pattern that matches `phrase` as whole words, also with a capital first letter."""
    pattern = placeholder.join(map(_escape_phrase, phrase.split("{}")))
    if phrase[0].islower():
        pattern = f"[{phrase[0]}{phrase[0].upper()}]{pattern[1:]}"
    return rf"(?<!\w){pattern}(?!\w)"
