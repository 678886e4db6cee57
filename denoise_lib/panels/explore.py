"""One call for notebooks: these controls, this function, and whatever it returns."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import ipywidgets as widgets
import numpy as np
import pandas as pd
import plotly.graph_objects as go

from denoise_lib.files.samples import SAMPLES
from denoise_lib.panels.layout import Html, Panel, bar
from denoise_lib.panels.picker import ImagePicker
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Worker
from denoise_lib.views import html


class Explorer(Panel):
    """The panel that ``explore`` makes. ``result`` is what the function last returned."""

    def __init__(
        self, function: Callable[..., Any], controls: Mapping[str, Any], **viewer: Any
    ) -> None:
        super().__init__()
        self._function, self._viewer_traits = function, viewer
        self.controls = {name: self._control(name, spec) for name, spec in controls.items()}
        self.viewer = Viewer(**viewer)
        self.outputs = widgets.VBox().add_class("dl-group")
        self.result: Any = None
        self._paused = False
        self.arrange([bar(*self.controls.values()), self.outputs])
        self.hide_on_failure(self.outputs)
        for control in self.controls.values():
            control.observe(self._refresh, "value")
        if viewer["pixel"]:
            self.viewer.observe(self._refresh, "pixel")
        self._refresh()

    def set(self, **values: Any) -> None:
        """Move controls from code. A picture is set by its name, and a click by ``pixel``."""
        self._paused = True
        try:
            self.viewer.pixel = values.pop("pixel", self.viewer.pixel)
            for name, value in values.items():
                control = self.controls[name]
                (control.choice if isinstance(control, ImagePicker) else control).value = value
        finally:
            self._paused = False
        self._refresh()

    def _control(self, name: str, spec: Any) -> widgets.Widget:
        if isinstance(spec, widgets.Widget):
            control = spec
        elif callable(spec):
            return spec(self.worker)
        else:
            control = widgets.interactive.widget_from_abbrev(spec)
        control.description = control.description or name.replace("_", " ").capitalize()
        return control

    def _refresh(self, _: object = None) -> None:
        if self._paused:
            return
        values = {name: control.value for name, control in self.controls.items()}
        if self._viewer_traits["pixel"]:
            values["pixel"] = self._pixel_within(values.values())
        self.worker.submit(lambda _: self._function(**values), self._show)

    def _pixel_within(self, values: Iterable[Any]) -> tuple[int, ...]:
        """The last click, or else the middle, if a smaller picture has been chosen since."""
        pixel = self.viewer.pixel or self._viewer_traits["pixel"]
        for shape in (value.shape[:2] for value in values if _is_picture(value)):
            if pixel[0] >= shape[0] or pixel[1] >= shape[1]:
                pixel = tuple(length // 2 for length in shape)
        return pixel

    def _show(self, result: Any) -> None:
        self.result = result
        spare = [self.viewer, *(w for w in self.outputs.children if w is not self.viewer)]
        shown: list[Any] = []
        for part in result if isinstance(result, tuple) else (result,):
            kind, content = self._widget_for(part)
            widget = next((w for w in spare if isinstance(w, kind) and w not in shown), None)
            shown.append(widget or (Viewer(**self._viewer_traits) if kind is Viewer else kind()))
            shown[-1].show(content)
        self.outputs.children = shown

    @staticmethod
    def _widget_for(part: Any) -> tuple[type, Any]:
        if isinstance(part, go.Figure):
            return Plot, part
        if isinstance(part, Mapping):
            return Viewer, part
        return Html, html.table(part) if isinstance(part, pd.DataFrame) else part


def _is_picture(value: object) -> bool:
    return isinstance(value, np.ndarray) and value.ndim > 1


def explore(
    function: Callable[..., Any],
    *,
    wipe: bool = False,
    columns: int = 0,
    pixel: tuple[int, int] | None = None,
    **controls: Any,
) -> Explorer:
    """Show ``function(**values)``, and again whenever a control moves.

    Args:
        function: Returns one of these, or a tuple of them: a dict of labelled pictures, a Plotly
            figure, a DataFrame, a piece of ``views.html``, or plain text.
        wipe: Lay two pictures over each other, not side by side.
        columns: How many pictures go in a row.
        pixel: If given, ``function`` also gets ``pixel``: this (row, column), then each one
            that is clicked.
        controls: Widgets, ``pick_image(...)``, or the short forms of ``ipywidgets.interact``:
            ``(low, high, step)``, a list of choices, a boolean.
    """
    return Explorer(function, controls, wipe=wipe, columns=columns, pixel=pixel)


def pick_image(
    name: str = "chelsea",
    size: int = 256,
    *,
    grey: bool = False,
    samples: tuple[str, ...] = SAMPLES,
) -> Callable[[Worker], ImagePicker]:
    """A control for ``explore`` whose value is a bundled picture or the reader's own."""
    return lambda worker: ImagePicker(worker, name, size=size, grey=grey, samples=samples)
