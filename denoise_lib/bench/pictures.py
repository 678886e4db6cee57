"""The pictures of a study."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from denoise_lib.core.arrays import Image, as_image
from denoise_lib.core.axes import resolve_axes
from denoise_lib.core.errors import InputError
from denoise_lib.files.datasets import DATASETS, Loader, find_images, prepare

Source = str | Path | Mapping[str, Image] | Callable[[], Mapping[str, Image]]
"""What ``load_images`` takes, or arrays by name, or a function that makes them."""


@dataclass(frozen=True)
class Pictures:
    """A source of clean pictures for a study, and which of them to take.

    Parameters
    ----------
    source : str, Path, dict or callable
        What ``load_images`` takes, or arrays by name, or a function that makes them.
    names : list of str, optional
        Only these pictures: file names without their suffix.
    limit : int, optional
        Only the first so many.
    grey : bool, optional
        Turn colour into its luma.
    size : int, optional
        Only the central square, of at most this many pixels a side.
    data_range : float, optional
        White. It is needed unless the pictures are uint8, or floats within 0–1.
    label : str, optional
        The set's name in the results; by default the dataset's or the folder's.
    twins : dict, str or Path, optional
        For real noise: each picture's noisy twin, which the methods get instead. Either its name
        in the same source, or another folder or dataset in which it has the picture's own name.

    Examples
    --------
    >>> list(Pictures("grey-samples", limit=2, size=64).find(None))
    ['camera', 'coins']
    """

    source: Source
    names: Sequence[str] | None = None
    limit: int | None = None
    grey: bool = False
    size: int | None = None
    data_range: float | None = None
    label: str | None = None
    twins: Mapping[str, str] | str | Path | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.source, str | Path | Mapping) or callable(self.source)):
            raise InputError(
                "A study's images are a folder, a dataset's name, or arrays by name as in "
                f"{{'cat': array}}; not a bare {type(self.source).__name__}."
            )
        for name, count in (("limit", self.limit), ("size", self.size)):
            if count is not None and count < 1:
                raise InputError(f"The images' {name} must be 1 or more, not {count}.")

    @property
    def name(self) -> str:
        """What the results call this set. A folder's whole path is nobody else's business."""
        if self.label:
            return self.label
        if not isinstance(self.source, str | Path):
            return "arrays"
        return str(self.source) if self.source in DATASETS else Path(self.source).absolute().name

    def find(self, data: str | Path | None) -> dict[str, Loader]:
        """A loader for each picture, by name."""
        if isinstance(self.source, str | Path):
            found = find_images(self.source, data=data, names=self.names, limit=self.limit)
        else:
            arrays = self.source() if callable(self.source) else self.source
            if missing := [name for name in self.names or () if name not in arrays]:
                raise InputError(f"The set {self.name} has no picture {missing[0]!r}.")
            chosen = list(self.names or arrays)[: self.limit]
            found = {str(name): partial(_single_picture, arrays[name]) for name in chosen}
        return {name: partial(self._load, load) for name, load in found.items()}

    def axes_of(self, picture: Image) -> str | None:
        """The letters for ``denoise``, which a single picture does not need."""
        return None

    def twin(self, name: str, data: str | Path | None) -> Image | None:
        """The noisy twin of the picture ``name``, if the set has twins."""
        if self.twins is None:
            return None
        if isinstance(self.twins, str | Path):
            return replace(self, source=self.twins, names=[name]).find(data)[name]()
        return replace(self, names=[self.twins[name]]).find(data)[self.twins[name]]()

    def _load(self, load: Loader) -> Image:
        return prepare(load(), self.grey, self.size)


def _single_picture(array: Image) -> Image:
    picture = as_image(array)
    return picture if resolve_axes(picture.shape, None) == "YX" else picture[..., :3]
