"""Pictures with a wipe or side by side, which pan and zoom together."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
import traitlets

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import InputError
from denoise_lib.panels.assets import Scripted, asset, script
from denoise_lib.views.pictures import Limits, display_range, to_display

WHOLE_PIXELS = 1024**2
"""A picture up to this size is sent whole. Of a larger one go an overview and the part in view."""

OVERVIEW_SIDE = 768


class Picture(Protocol):
    """An array, or anything that computes 8-bit pixels when sliced like one."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, region: tuple[slice, slice], /) -> Image: ...


class Viewer(Scripted):
    """Labelled pictures of one size. Observe ``pixel`` for clicks: (row, column) or None."""

    _esm = script("brush", "viewer")
    _css = asset("viewer.css")

    wipe = traitlets.Bool(help="Lay two pictures over each other.").tag(sync=True)
    columns = traitlets.Int(help="Pictures in a row; 0 chooses.").tag(sync=True)
    height = traitlets.Unicode(help="A row's CSS height; by default its shape's.").tag(sync=True)
    hint = traitlets.Unicode("Drag to pan · Click, then scroll to zoom").tag(sync=True)
    pixel: Any = traitlets.Tuple(default_value=None, allow_none=True).tag(sync=True)
    outline: Any = traitlets.Tuple(default_value=None, allow_none=True).tag(sync=True)
    """A dashed frame: top, left, bottom, right."""
    region: Any = traitlets.Tuple(default_value=None, allow_none=True).tag(sync=True)
    """What the browser has in view: top, left, bottom, right, and the step between pixels."""
    has_brush = traitlets.Bool(help="Offer the brush's tools.").tag(sync=True)
    strokes: Any = traitlets.List(help="What was painted, as ``Stroke`` values.").tag(sync=True)
    scene = traitlets.Dict().tag(sync=True)
    detail = traitlets.Dict().tag(sync=True)

    def __init__(self, pictures: Mapping[str, Picture] | None = None, **traits: Any) -> None:
        super().__init__(**traits)
        self.pictures: dict[str, Picture] = {}
        self._limits: Limits | None = None
        self._view: dict[str, Any] = {"shape": None, "serial": 0}
        self.observe(lambda _: self._send_detail(), "region")
        if pictures:
            self.show(pictures)

    def show(
        self,
        pictures: Mapping[str, Picture],
        limits: Limits | None = None,
        *,
        zoom: float | None = None,
    ) -> None:
        """Replace the pictures: grey, RGB or RGBA, of any type.

        Those that are not uint8 or boolean share ``limits``, by default the first one's display
        range. The view stays put, unless the size changes or a ``zoom`` is given (0 fits).
        """
        shapes = {picture.shape[:2] for picture in pictures.values()}
        if len(shapes) != 1:
            raise InputError(f"Pictures in one viewer need one size, not {sorted(shapes)}.")
        height, width = shape = shapes.pop()
        deep = (p for p in pictures.values() if isinstance(p, np.ndarray) and p.itemsize > 1)
        self.pictures = dict(pictures)
        self._limits = limits or next(map(display_range, deep), None)
        step = 1 if height * width <= WHOLE_PIXELS else -(-max(shape) // OVERVIEW_SIDE)
        with self.hold_sync():
            if zoom is not None or shape != self._view["shape"]:
                self._view = {"shape": shape, "zoom": zoom or 0, "serial": self._view["serial"] + 1}
                self.scene, self.region = {}, None
            if self.pixel and not (self.pixel[0] < height and self.pixel[1] < width):
                self.pixel = None
            overview = self._layer(0, 0, height, width, step)
            self.scene = self._view | overview | {"labels": list(pictures)}
            self._send_detail()

    def _send_detail(self) -> None:
        finer = self.region and self.region[-1] < self.scene.get("step", 1)
        self.detail = self._layer(*self.region) if finer else {}

    def _layer(self, top: int, left: int, bottom: int, right: int, step: int) -> dict[str, Any]:
        region = slice(top, bottom, step), slice(left, right, step)
        parts = [to_display(picture[region], self._limits) for picture in self.pictures.values()]
        raw = [
            {"height": len(p), "width": p.shape[1], "data": p.tobytes()} for p in parts if p.size
        ]
        return {"top": top, "left": left, "step": step, "pictures": raw}
