"""Controls that are made from the declaration of the settings."""

from collections.abc import Sequence
from typing import Any

import ipywidgets as widgets

from denoise_lib.core.errors import InputError
from denoise_lib.pipeline.settings import SETTINGS

TITLE = "What you know of the image"


class StatedSettings(widgets.Accordion):
    """A folded field for each of these numeric settings. An empty one has its default."""

    def __init__(self, names: Sequence[str]) -> None:
        self.fields = {
            name: widgets.Text(
                description=name.replace("_", " ").capitalize(),
                tooltip=SETTINGS[name].help,
                placeholder="not stated",
                continuous_update=False,
                style={"description_width": "76px"},
            )
            for name in names
        }
        super().__init__([widgets.VBox([*self.fields.values()]).add_class("dl-group")])
        self.titles = (TITLE,)
        for field in self.fields.values():
            field.observe(self._retitle, "value")

    @property
    def values(self) -> dict[str, Any]:
        """The numbers that were typed."""
        return {name: _number(name, text) for name, text in self._typed.items()}

    @property
    def _typed(self) -> dict[str, str]:
        return {name: field.value for name, field in self.fields.items() if field.value.strip()}

    def _retitle(self, _: object) -> None:
        """They also hold for the next file, so they must show while it is folded."""
        self.titles = (f"Stated: {', '.join(self._typed)}" if self._typed else TITLE,)


def _number(name: str, text: str) -> float:
    try:
        return float(text.replace("−", "-"))
    except ValueError:
        raise InputError(f"{name} must be {SETTINGS[name].range.words}, not {text!r}.") from None
