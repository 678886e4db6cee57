"""The settings of a run, and the small TOML file that keeps them."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from denoise_lib.core.arrays import Mask
from denoise_lib.core.errors import FileError, InputError
from denoise_lib.core.fingerprint import code_digest
from denoise_lib.diagnosis.value import read_noise
from denoise_lib.files.documents import file_digest, read_toml
from denoise_lib.files.images import read_image
from denoise_lib.noise.detectors import PhotonNoise
from denoise_lib.pipeline.catalogue import find_method
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defect_maps import check_map
from denoise_lib.pipeline.planner import planner
from denoise_lib.pipeline.settings import SETTINGS, STATE_NOISE, RunSettings
from denoise_lib.pipeline.treatment import Treatment

FORMAT = 1

OF_THE_JOB = ("axes", "across", "data_range", "nodata", "dtype")

OF_THE_METHOD = ("method", "strength", "effort", "also", "sigma", "model", "sigma_nl")


@dataclass(frozen=True, kw_only=True)
class Recipe(RunSettings):
    """Settings for files. The noise is still measured on each file, unless it is stated."""

    def with_options(self, **options: Any) -> "Recipe":
        """The same recipe, with each of ``options`` that is not None in place of its own.

        An option that states the noise replaces any other way in which the recipe does.
        """
        given = {name: value for name, value in options.items() if value is not None}
        if given.keys() & STATE_NOISE:
            photons = () if "gain" in given else ("offset", "read_noise")
            given = dict.fromkeys((*STATE_NOISE, *photons)) | given
        return replace(self, **given)

    def plan_arguments(self) -> dict[str, Any]:
        """What it says of the method, as arguments of ``Job.plan``."""
        return {name: getattr(self, name) for name in OF_THE_METHOD}

    def planner(self) -> Callable[[Channel], Treatment]:
        """What applies the settings to a channel, if the method takes them."""
        return planner(**self.plan_arguments())

    @property
    def of_the_picture(self) -> "Recipe":
        """Without the settings of the method. Recipes that agree in this can share a ``Job``."""
        return replace(self, **{name: SETTINGS[name].default for name in OF_THE_METHOD})

    def job_arguments(self) -> dict[str, Any]:
        """What it says of the picture, as arguments of ``Job``. This reads the files."""
        plain = {name: getattr(self, name) for name in OF_THE_JOB}
        noise = read_noise(self.noise) if self.noise else self.photon_noise
        ignore = read_image(self.ignore).pixels != 0 if self.ignore else None
        return plain | {"noise": noise, "ignore": ignore, "defects": self._defect_map()}

    @property
    def photon_noise(self) -> PhotonNoise | None:
        """The noise that ``gain``, ``offset`` and ``read_noise`` state."""
        if self.gain is None:
            return None
        return PhotonNoise(self.gain, self.offset or 0.0, self.read_noise or 0.0)

    def _defect_map(self) -> Mask | None:
        try:
            return check_map(read_image(self.defects).pixels) if self.defects else None
        except InputError as error:
            raise FileError(f"{self.defects}: {error}") from None

    @property
    def files(self) -> dict[str, Path]:
        """The user's files that it names, by setting."""
        return {name: value for name, value in self.chosen.items() if isinstance(value, Path)}

    @property
    def beside_its_files(self) -> "Recipe":
        """With each file by its name alone, for a recipe that is saved in their folder."""
        return self.with_options(**{name: path.name for name, path in self.files.items()})

    @property
    def facts(self) -> dict[str, Any]:
        """The settings that shape the result, defaults included, with each file by its name."""
        values = vars(self) | {name: path.name for name, path in self.files.items()}
        values |= {name: ",".join(v) for name, v in values.items() if isinstance(v, tuple)}
        return {n: v for n, v in values.items() if v is not None and SETTINGS[n].shapes_result}

    @property
    def used(self) -> dict[str, Any]:
        """Those of ``facts`` that make a difference to the method."""
        method = find_method(self.method)
        unused = ["strength"] * bool(self.strength and not method.adjustable)
        unused += ["effort"] * (method.family != "ours" or not method.removes_grain)
        unused += [*STATE_NOISE, "offset", "read_noise"] * (
            method.removes == "lines" or (method.family != "ours" and not method.removes_grain)
        )
        return {name: value for name, value in self.facts.items() if name not in unused}

    def digest(self) -> str:
        """Changes with a setting, with a named file's content, and with our code and models."""
        facts = self.facts | {name: file_digest(path) for name, path in self.files.items()}
        return hashlib.sha256(ascii((facts, code_digest())).encode()).hexdigest()

    def to_toml(self) -> str:
        """The text of its file."""
        lines = [
            f"{name} = {_in_toml(value)}"
            for name, value in ({"format": FORMAT} | vars(self)).items()
            if value is not None
        ]
        return "\n".join(
            ["# Replay with: denoise-lab run IN -o OUT --recipe THIS_FILE", *lines, ""]
        )


def _in_toml(value: Any) -> str:
    """JSON's lists and escapes are all TOML's too, which needs one more."""
    if isinstance(value, int | float):
        return str(value)
    return json.dumps(value, ensure_ascii=False, default=str).replace("\x7f", "\\u007f")


def read_recipe(path: str | Path) -> Recipe:
    """Read and check a recipe. The files that it names are looked for from its own folder."""
    if not (table := read_toml(path, "a recipe")):
        raise FileError(f"{path} has no settings in it. Save the recipe again.")
    if (format := table.pop("format", FORMAT)) != FORMAT:
        raise FileError(f"{path} has format {format!r}, and this version reads format {FORMAT}.")
    if unknown := [name for name in table if name not in SETTINGS]:
        raise FileError(
            f"{path} is not a recipe: there is no setting {unknown[0]!r}. "
            f"A recipe has: {', '.join(SETTINGS)}."
        )
    try:
        recipe = Recipe(**table)
        recipe.planner()
    except InputError as error:
        raise FileError(f"{path}: {error}") from error
    return recipe.with_options(**{name: Path(path).parent / p for name, p in recipe.files.items()})
