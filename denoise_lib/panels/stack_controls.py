"""The Denoise dashboard's controls for stacks and for deep or float values."""

from collections.abc import Callable
from weakref import WeakKeyDictionary

import ipywidgets as widgets
import numpy as np
import traitlets

from denoise_lib.core.arrays import PEAK
from denoise_lib.core.ranges import Scale
from denoise_lib.files.formats.image_file import AXIS_NAMES
from denoise_lib.files.formats.tiff import channel_names
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.viewer.planes import OpenPlane, Place, plane_axes
from denoise_lib.pipeline.viewer.preview import OpenImage
from denoise_lib.views.pictures import Limits, display_range

CONTENT_STOPS, TAIL_STOPS = 61, 20


class PlaneSliders(widgets.HBox):
    """A choice of series, and a slider for each axis of planes. Observe ``place``."""

    place = traitlets.Instance(Place, allow_none=True)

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


class Contrast(widgets.SelectionRangeSlider):
    """Which values show as black and white. It changes the display only.

    ``changed`` gets the limits that the user picks.
    """

    def __init__(self, changed: Callable[[Limits], object]) -> None:
        super().__init__(options=[0.0, 1.0], description="Contrast")
        self.add_class("dl-contrast")
        self._chosen: WeakKeyDictionary[Channel, tuple[list[float], Limits]] = WeakKeyDictionary()
        self._channel: Channel | None = None
        self._changed = changed
        self.observe(self._moved, "value")

    def show(self, image: OpenImage) -> Limits:
        """The limits for a picture: those of its channel so far, so that planes can be compared."""
        channel = image.shared_channel
        if channel not in self._chosen:
            limits = display_range(image.before)
            stops = _stops(limits, channel.scale)
            if image.before.dtype.kind in "iu":
                stops = np.unique(np.round(stops)).tolist()
            self._chosen[channel] = stops, limits
        stops, limits = self._chosen[channel]
        if channel is not self._channel:
            self._channel = None
            self.options = [(f"{value:.5g}", value) for value in stops]
            self.value, self._channel = limits, channel
        self.layout.display = "none" if image.before.dtype in (np.uint8, np.bool_) else None
        return limits

    def _moved(self, _: object) -> None:
        low, high = self.value
        if self._channel and low < high:
            self._chosen[self._channel] = self._chosen[self._channel][0], (low, high)
            self._changed((low, high))


def _stops(limits: Limits, scale: Scale) -> list[float]:
    """Most stops span the content, so that one hot pixel does not make the slider coarse."""
    (low, high), tail = limits, np.geomspace(0.01, 1, TAIL_STOPS)
    below = low - tail * max(low - scale.low, 0)
    above = high + tail * max(scale.low + PEAK * scale.unit - high, 0)
    return np.unique([*below, *np.linspace(low, high, CONTENT_STOPS), *above]).tolist()
