"""The Denoise dashboard's controls for stacks and for deep or float values."""

import math
from collections.abc import Callable
from dataclasses import replace

import ipywidgets as widgets
import numpy as np
import traitlets

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.image_file import AXIS_NAMES, ImageFile
from denoise_lib.files.formats.tiff import channel_names
from denoise_lib.pipeline.viewer.planes import OpenPlane, Place, plane_axes
from denoise_lib.pipeline.viewer.preview import OpenImage
from denoise_lib.views.pictures import Limits, display_range, valid_range

SAMPLED_PLANES, RANGE_SIDE, SLIDER_STEPS = 16, 1024, 1000


class PlaneSliders(widgets.HBox):
    """A choice of series, and a slider for each axis of planes. Observe ``place``."""

    place = traitlets.Instance(Place, allow_none=True)
    leading: widgets.IntSlider | None = None
    """The slider to play: of those that are not for channels, the last that moved."""

    def __init__(self) -> None:
        super().__init__()
        self.add_class("dl-bar").add_class("dl-planes")
        self.layout.display = "none"
        self.series = widgets.Dropdown(description="Series")
        self.sliders: list[widgets.IntSlider] = []
        self.channel_name = widgets.Label()

    def show(self, image: OpenImage) -> None:
        """Fit the controls to a new file."""
        self.layout.display, self.place = "none", None
        if isinstance(image, OpenPlane):
            self._files = image.whole_file.series
            names = [
                (f"{number} {file.name}".strip(), number)
                for number, file in enumerate(self._files)
                if not number or file.role == "picture"
            ]
            self.series.close()
            self.series = widgets.Dropdown(options=names, description="Series")
            self.series.observe(self._make_sliders, "value")
            self._make_sliders()
            self.layout.display = None

    def _make_sliders(self, change: object = None) -> None:
        for slider in self.sliders:
            slider.close()
        file = self._files[self.series.value]
        axes = plane_axes(file)
        self.sliders = [
            widgets.IntSlider(1, 1, length, description=AXIS_NAMES.get(axis, "plane").capitalize())
            for axis, length in axes
        ]
        pairs = zip(self.sliders, axes, strict=True)
        playable = [slider for slider, (axis, length) in pairs if axis != "C" and length > 1]
        self.leading = next(iter(playable), None)
        for slider in playable:
            slider.observe(lambda change: setattr(self, "leading", change.owner), "value")
        for slider in self.sliders:
            slider.observe(self._moved, "value")
        controls: list[widgets.Widget] = [*self.sliders]
        if any(names := channel_names(file)):
            at = [axis for axis, _ in axes].index("C")
            link = (self.sliders[at], "value"), (self.channel_name, "value")
            traitlets.dlink(*link, lambda number: names[number - 1])
            controls.insert(at + 1, self.channel_name)
        self.children = [*[self.series] * (len(self.series.options) > 1), *controls]
        if change:
            self._moved()

    def _moved(self, _: object = None) -> None:
        self.place = Place(self.series.value, tuple(slider.value - 1 for slider in self.sliders))


class Contrast(widgets.HBox):
    """Which values show as black and white. It changes the display only.

    A channel starts with limits that hold all its planes, and keeps those that the user drags,
    types, or fits to one plane with Auto. ``changed`` gets them.
    """

    def __init__(self, changed: Callable[[Limits], object]) -> None:
        self.slider = widgets.IntRangeSlider(
            max=SLIDER_STEPS, description="Contrast", readout=False
        )
        self.black, self.white = (
            widgets.FloatText(description=name) for name in ("Black", "White")
        )
        self.auto = widgets.Button(description="Auto", tooltip="Fit the contrast to this plane")
        super().__init__([self.slider, self.black, self.white, self.auto])
        self.add_class("dl-bar").add_class("dl-contrast")
        self._changed, self._is_setting = changed, False
        self._file: ImageFile | None = None
        self._chosen: dict[tuple[int, int], Limits] = {}
        self.slider.observe(self._dragged, "value")
        for field in (self.black, self.white):
            field.observe(lambda _: self._pick(self.black.value, self.white.value), "value")
        self.auto.on_click(lambda _: self._pick(*self._of_the_plane()))

    def show(self, image: OpenImage) -> Limits:
        """The limits for a picture: those of its channel so far, so that planes can be compared."""
        if image.whole_file is not self._file:
            self._file, self._chosen = image.whole_file, {}
        self._image = image
        self._key = image.place.series if isinstance(image, OpenPlane) else 0, image.channel
        is_shallow = image.before.dtype in (np.uint8, np.bool_)
        self.layout.display = "none" if is_shallow else None
        if is_shallow:
            return display_range(image.before)
        if self._key not in self._chosen:
            lows, highs = zip(*map(_range_of, image.channel_planes(SAMPLED_PLANES)), strict=True)
            self._chosen[self._key] = min(lows), max(highs)
        self._set(*self.limits)
        return self.limits

    @property
    def limits(self) -> Limits:
        """Those of the channel on show."""
        return self._chosen[self._key]

    def _of_the_plane(self) -> Limits:
        source = replace(self._image.job.source, mosaic=False)
        return _range_of(next(source.read([0], [0]))[2])

    def _dragged(self, _: object) -> None:
        if not self._is_setting:
            low, high = np.interp(self.slider.value, (0, SLIDER_STEPS), self._reach).tolist()
            self._pick(low, high, is_dragged=True)

    def _pick(self, low: float, high: float, is_dragged: bool = False) -> None:
        if not self._is_setting and low < high and math.isfinite(high - low):
            self._set(low, high, is_dragged)
            self._chosen[self._key] = low, high
            self._changed((low, high))

    def _set(self, low: float, high: float, is_dragged: bool = False) -> None:
        """The slider reaches half the range further each way, so it is as fine as the range."""
        self._is_setting = True
        if not is_dragged:
            self._reach = low - (high - low) / 2, high + (high - low) / 2
            self.slider.value = SLIDER_STEPS // 4, 3 * SLIDER_STEPS // 4
        self.black.value, self.white.value = (float(f"{end:.6g}") for end in (low, high))
        self._is_setting = False


def _range_of(plane: Image) -> Limits:
    stride = max(plane.shape[:2]) // RANGE_SIDE | 1  # odd, to meet each colour of a mosaic
    return valid_range(plane[::stride, ::stride])
