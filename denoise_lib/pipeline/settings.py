"""Every setting of a run, with its type, default, range and help.

Python's checks, the command line, recipes and the dashboard all read this. It imports nothing
heavy, so that ``denoise-lab --help`` is quick.
"""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from denoise_lib.core.errors import InputError

Effort = Literal["fast", "normal", "best"]
EFFORTS: tuple[Effort, ...] = get_args(Effort)

MAX_STRENGTH = 2.0

STATE_NOISE = ("sigma", "noise", "gain")
"""Each of these settings takes the place of the measurement, and so of the others."""


class Range(NamedTuple):
    """The numbers that a setting takes."""

    words: str
    holds: Callable[[float], bool]


ANY = Range("a number", lambda _: True)
FINITE = Range("a finite number", math.isfinite)
POSITIVE = Range("a positive number", lambda x: 0 < x < math.inf)
NOT_NEGATIVE = Range("zero or a positive number", lambda x: 0 <= x < math.inf)
COUNT = Range("a whole number, 1 or more", lambda x: x >= 1 and x.is_integer())
STRENGTH = Range(f"a number from 0 to {MAX_STRENGTH:g}", lambda x: 0 <= x <= MAX_STRENGTH)


@dataclass(frozen=True)
class Setting:
    """What is known of one setting. The name, kind and default come from ``RunSettings``."""

    placeholder: str
    """What stands for its value in the help."""
    help: str
    range: Range = ANY
    choices: tuple[str, ...] = ()
    words: tuple[str, ...] = ()
    """What it takes in place of a number."""
    switch: str = ""
    """An option without a value, which picks the only choice."""
    shapes_result: bool = True
    """False if any value gives the same output, so that it is no part of a batch's record."""
    name: str = ""
    kind: type = str
    default: Any = None

    @property
    def option(self) -> str:
        """Its name on the command line."""
        return self.switch or f"--{self.name.replace('_', '-')}"

    def checked(self, value: Any) -> Any:
        """``value`` in the setting's own type, if it is one that the setting takes."""
        if value is None and self.default is None:
            return None
        if self.words and isinstance(value, str):
            if value in self.words:
                return value
            with suppress(ValueError):
                value = float(value)  # the command line gives it as text
        if self.kind is Path:
            if isinstance(value, str | os.PathLike) and "\0" not in str(value):
                return Path(value)
            raise InputError(f"{self.name} must be the name of a file, not {value!r}.")
        if self.kind is tuple:
            return self._names(value)
        if self.kind is str:
            if not isinstance(value, str):
                raise InputError(f"{self.name} must be text, not {value!r}.")
            if self.choices and value not in self.choices:
                choices = ", ".join(self.choices)
                raise InputError(f"There is no {self.name} {value!r}. Choose from: {choices}.")
            return value
        with suppress(TypeError, ValueError, OverflowError):
            if not isinstance(value, str | bool) and self.range.holds(float(value)):
                return self.kind(value)
        shown = repr(value) if isinstance(value, str) else value
        taken = " or ".join([self.range.words, *map(repr, self.words)])
        raise InputError(f"{self.name} must be {taken}, not {shown}.")

    def _names(self, value: Any) -> tuple[str, ...] | None:
        """From a list of names, or from text with commas between them."""
        texts = [value] if isinstance(value, str) else value
        if not isinstance(texts, list | tuple | set) or not all(isinstance(t, str) for t in texts):
            raise InputError(f"{self.name} must be a list of names, not {value!r}.")
        return tuple(sorted({name.strip() for t in texts for name in t.split(",")} - {""})) or None


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The settings, as a command or a recipe states them: models and maps by their files."""

    method: Annotated[str, Setting("NAME", "'denoise-lab methods' lists them.")] = "auto"
    strength: Annotated[
        float, Setting("X", "Multiplies the noise, from 0 (change nothing) to 2.", STRENGTH)
    ] = 1.0
    effort: Annotated[Effort, Setting("E", "fast, normal or best.", choices=EFFORTS)] = "normal"
    also: Annotated[
        tuple[str, ...] | None,
        Setting("KINDS", "Remove these too: tracks (of cosmic rays), stripes, or tracks,stripes."),
    ] = None
    sigma: Annotated[
        float | None,
        Setting("S", "The standard deviation of white noise, in the image's values.", NOT_NEGATIVE),
    ] = None
    noise: Annotated[
        Path | None, Setting("FILE", "Take the noise from this file of 'inspect --save-noise'.")
    ] = None
    gain: Annotated[
        float | None, Setting("G", "State Poisson (shot) noise: counts for each photon.", POSITIVE)
    ] = None
    offset: Annotated[
        float | None, Setting("O", "With a gain: the value of no light; else 0.", FINITE)
    ] = None
    read_noise: Annotated[
        float | None,
        Setting("S", "With a gain: the read noise's standard deviation, in counts.", NOT_NEGATIVE),
    ] = None
    model: Annotated[
        Path | None, Setting("FILE", "A model from 'denoise-lab train', for the shipped one.")
    ] = None
    sigma_nl: Annotated[
        float | str | None,
        Setting(
            "S",
            "For ensemble: the deviation assumed of non-local means; or blind, learned or paper.",
            POSITIVE,
            words=("blind", "learned", "paper"),
        ),
    ] = None
    defects: Annotated[
        Path | None, Setting("MAP", "Mend the pixels that this map marks; see 'defects'.")
    ] = None
    nodata: Annotated[
        float | None, Setting("VALUE", "The value that marks missing data; else the file's own.")
    ] = None
    ignore: Annotated[
        Path | None, Setting("MAP", "Neither use nor change the values where this image is not 0.")
    ] = None
    dtype: Annotated[
        str | None,
        Setting("", "Save float32, which is not rounded.", choices=("float32",), switch="--float"),
    ] = None
    axes: Annotated[
        str | None, Setting("LETTERS", "A letter for each axis, such as TCYX; else the file's own.")
    ] = None
    across: Annotated[
        str | None,
        Setting("LETTERS", "Axes whose planes may mix, '' for none; else where they are alike."),
    ] = None
    data_range: Annotated[
        float | None,
        Setting("R", "The distance from black to white; else it comes from the data.", POSITIVE),
    ] = None
    threads: Annotated[
        int | None, Setting("N", "How many cores to use; else all.", COUNT, shapes_result=False)
    ] = None

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.checked(getattr(self, name)))
        if len(stated := [name for name in STATE_NOISE if name in self.chosen]) > 1:
            raise InputError(f"{' and '.join(stated)} each state the noise. Give only one.")
        if self.gain is None and (self.offset, self.read_noise) != (None, None):
            raise InputError("offset and read_noise describe Poisson noise. Give its gain too.")

    @property
    def chosen(self) -> dict[str, Any]:
        """The settings that differ from their defaults."""
        return {name: v for name, v in vars(self).items() if v != SETTINGS[name].default}

    def options(self) -> list[str]:
        """The words that choose these settings on the command line."""
        words = []
        for name, value in self.chosen.items():
            text = ",".join(value) if isinstance(value, tuple) else str(value)
            words += (
                [SETTINGS[name].switch] if SETTINGS[name].switch else [SETTINGS[name].option, text]
            )
        return words


def _declared(name: str, annotation: Any, default: Any) -> Setting:
    kind, setting = get_args(annotation)
    kind = str if setting.choices else (*get_args(kind), kind)[0]  # of ``float | None``, float
    return replace(setting, name=name, kind=get_origin(kind) or kind, default=default)


SETTINGS = {f.name: _declared(f.name, f.type, f.default) for f in fields(RunSettings)}


def check(**values: Any) -> None:
    """Refuse a value that its setting does not take."""
    for name, value in values.items():
        SETTINGS[name].checked(value)
