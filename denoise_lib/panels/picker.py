"""Choose a picture to experiment on: a bundled sample, or one of the user's own."""

from collections.abc import Sequence
from pathlib import Path

import ipywidgets as widgets
import numpy as np
import traitlets

from denoise_lib.core.arrays import Image
from denoise_lib.core.axes import Layout
from denoise_lib.files.images import read_image, upright
from denoise_lib.files.samples import SAMPLES, central_square, sample
from denoise_lib.panels.transfer import Upload
from denoise_lib.panels.worker import Worker
from denoise_lib.views.pictures import to_display

LUMA = (0.299, 0.587, 0.114)

LEAST_LEVELS = 16
"""A picture that its type's range would squeeze into fewer grey levels is stretched instead."""


def read_picture(path: str | Path, size: int = 512, grey: bool = False) -> Image:
    """A file as the papers' pictures are: 8-bit grey or RGB, upright, at most ``size`` a side.

    It is the central square of the first plane. White is that of the file's type, so a 16-bit
    picture equals its 8-bit twin. Only data that has no such white, or lies far below it, is
    stretched.
    """
    return _read(Path(path), size, grey)[1]


def _read(path: Path, size: int, grey: bool) -> tuple[str, Image]:
    """The picture, and a name that says what became of the file."""
    file = read_image(path)
    pictures = Layout(file.axes).channels(file.pixels)
    first = pictures[(0,) * (pictures.ndim - 3)]
    square, limits = central_square(upright(first, file.orientation), size), None
    if square.dtype.kind == "u":
        white = 2 ** (file.bits or 8 * square.itemsize) - 1
        levels = np.unique(to_display(square, (0, white)))
        if len(levels) >= min(LEAST_LEVELS, len(np.unique(square))):
            limits = 0, white
    elif square.dtype.kind == "f" and square.min() >= 0 and square.max() <= 1:
        limits = 0, 1
    is_stretched = limits is None and square.dtype != bool
    remarks = ["first plane"] * (first.size < pictures.size) + ["stretched"] * is_stretched
    name = f"{path.name} ({', '.join(remarks)})" if remarks else path.name
    return name, _plain(to_display(square, limits), grey)


def _plain(picture: Image, grey: bool) -> Image:
    if picture.ndim == 3 and picture.shape[2] == 1:
        return picture[..., 0]
    return np.rint(picture @ LUMA).astype(np.uint8) if grey and picture.ndim == 3 else picture


class ImagePicker(widgets.HBox):
    """Observe ``value``: uint8, grey or RGB, the central square of at most ``size`` a side.

    An upload goes through ``read_picture``. With ``grey``, colour pictures become their luma.
    """

    value = traitlets.Any()

    def __init__(
        self,
        worker: Worker,
        name: str = "chelsea",
        *,
        size: int = 512,
        samples: Sequence[str] = SAMPLES,
        grey: bool = False,
        description: str = "Picture",
    ) -> None:
        super().__init__()
        self._size, self._grey = size, grey
        self._own: dict[str, tuple[str, Image]] = {}
        self.choice = widgets.Dropdown(options=samples, value=name, description=description)
        self.upload = Upload(worker, "Open…", self._read, self._add)
        self.children = (self.choice, self.upload)
        self.add_class("dl-picker")
        self.choice.observe(worker.guard(self._choose), "value")
        self._choose()

    @property
    def python(self) -> str:
        """Code that imports ``dl``, and makes the colour or grey ``image``."""
        name = self.choice.value
        if name not in self._own:
            return f"import denoise_lib as dl; image = dl.sample({name!r}, {self._size})"
        return (
            f"import denoise_lib as dl; from {__name__} import read_picture; "
            f"image = read_picture({self._own[name][0]!r}, {self._size})"
        )

    def _choose(self, _: object = None) -> None:
        name = self.choice.value
        is_own = name in self._own
        self.value = self._own[name][1] if is_own else _plain(sample(name, self._size), self._grey)

    def _read(self, path: Path) -> tuple[str, str, Image]:
        return path.name, *_read(path, self._size, self._grey)

    def _add(self, upload: tuple[str, str, Image]) -> None:
        file, name, picture = upload
        self._own[name] = file, picture
        if name not in self.choice.options:
            self.choice.options = (*self.choice.options, name)
        if self.choice.value == name:
            self._choose()
        self.choice.value = name
