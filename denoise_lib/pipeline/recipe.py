"""The settings of a run, and the small TOML file that keeps them."""

import hashlib
import json
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, ValidationError, field_validator

from denoise_lib.core.arrays import Mask
from denoise_lib.core.errors import FileError, InputError
from denoise_lib.files.documents import Document, first_problem, read_toml
from denoise_lib.files.images import read_image
from denoise_lib.files.models.base import shipped
from denoise_lib.pipeline.batch.ledger import file_digest
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defect_maps import check_map
from denoise_lib.pipeline.frames import Treatment
from denoise_lib.pipeline.job import planner

Number = Annotated[float, Field(strict=True, allow_inf_nan=True)]
"""The ranges are ``planner``'s to check."""

FILE_SETTINGS = ("model", "defects")


class Recipe(Document):
    """Settings of ``denoise``. The noise is still measured on each file, unless sigma is given."""

    format: Literal[1] = 1
    method: str = "auto"
    strength: Number = 1.0
    effort: str = "normal"
    sigma: Number | None = None
    sigma_nl: Number | None = None
    model: Path | None = None
    defects: Path | None = None

    @field_validator(*FILE_SETTINGS)
    @classmethod
    def _is_a_name(cls, path: Path | None) -> Path | None:
        if "\0" in str(path):
            raise ValueError("a file's name cannot hold a null character")
        return path

    def with_options(self, **options: Any) -> "Recipe":
        """The same recipe, with each of ``options`` that is not None in place of its own."""
        given = {name: value for name, value in options.items() if value is not None}
        return Recipe(**dict(self) | given)

    def planner(self) -> Callable[[Channel], Treatment]:
        """What applies the settings to a channel, if they are sound."""
        if self.sigma_nl is not None and not self.sigma_nl > 0:
            raise InputError(f"sigma_nl must be a positive number, not {self.sigma_nl}.")
        return planner(**self.model_dump(exclude={"format", "defects"}))

    def defect_map(self) -> Mask | None:
        """The map that the recipe names, if any."""
        try:
            return check_map(read_image(self.defects).pixels) if self.defects else None
        except InputError as error:
            raise FileError(f"{self.defects}: {error}") from None

    @property
    def files(self) -> dict[str, Path]:
        """The user's files that it names, by setting."""
        return {name: path for name in FILE_SETTINGS if (path := getattr(self, name))}

    def digest(self) -> str:
        """Changes with a setting, with a named file's content, and with the models or version."""
        facts = dict(self) | {name: file_digest(path) for name, path in self.files.items()}
        models = [file_digest(path) for path in sorted(shipped("").glob("[!.]*.*"))]
        return hashlib.sha256(repr((facts, models, version("denoise-lab"))).encode()).hexdigest()

    def to_toml(self) -> str:
        """The text of its file."""
        lines = [
            f"{name} = {value if isinstance(value, int | float) else _quoted(str(value))}"
            for name, value in self
            if value is not None
        ]
        return "\n".join(
            ["# Replay with: denoise-lab run IN -o OUT --recipe THIS_FILE", *lines, ""]
        )


def _quoted(text: str) -> str:
    """JSON's escapes are all TOML's too, which needs one more."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")


def read_recipe(path: str | Path) -> Recipe:
    """Read and check a recipe. The files that it names are looked for from its own folder."""
    if not (table := read_toml(path, "a recipe")):
        raise FileError(f"{path} has no settings in it. Save the recipe again.")
    try:
        recipe = Recipe.model_validate(table)
        recipe.planner()
    except ValidationError as error:
        raise FileError(
            f"{path} is not a recipe ({first_problem(error)}). "
            f"A recipe has: {', '.join(Recipe.model_fields)}."
        ) from error
    except InputError as error:
        raise FileError(f"{path}: {error}") from error
    return recipe.with_options(**{name: Path(path).parent / p for name, p in recipe.files.items()})
