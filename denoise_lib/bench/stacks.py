"""The movies and volumes of a study."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from denoise_lib.bench.pictures import Pictures
from denoise_lib.core.arrays import Image, as_image
from denoise_lib.core.errors import FileError, InputError
from denoise_lib.files.datasets import Loader, find_images, prepare
from denoise_lib.files.images import read_image


@dataclass(frozen=True)
class Stacks(Pictures):
    """Like ``Pictures``, for stacks: the first axis counts the planes.

    Parameters
    ----------
    source : dict, callable or str
        Arrays by name, or a function that makes them. ``"FMD"`` is each field's four repeats.
        Any other name is a folder in the study's ``data``, which holds NAME.tif for each of
        ``names``.
    halves : bool, optional
        For real noise without a truth: the methods get the even planes, and are scored against
        the mean of the odd ones.
    names, limit, grey, size, data_range, label
        As for ``Pictures``.

    Examples
    --------
    >>> Stacks({"dark": np.zeros((5, 32, 48))}, size=16).find(None)["dark"]().shape
    (5, 16, 16)
    """

    halves: bool = False

    def axes_of(self, picture: Image) -> str:
        """The letters for ``denoise``."""
        return "TYXS"[: picture.ndim]

    def find(self, data: str | Path | None) -> dict[str, Loader]:
        """A loader for each stack's truth, by name."""
        found = self._loaders(data, "truth")
        if missing := [name for name in self.names or () if name not in found]:
            raise InputError(f"The set {self.name} has no stack {missing[0]!r}.")
        return {n: partial(self._truth, found[n]) for n in list(self.names or found)[: self.limit]}

    def twin(self, name: str, data: str | Path | None) -> Image | None:
        """The stack with its real noise, if it has any."""
        if not (self.halves or self.source == "FMD"):
            return None
        stack = self._prepared(self._loaders(data, "noisy")[name])
        return stack[:-1:2] if self.halves else stack

    def _loaders(self, data: str | Path | None, half: str) -> Mapping[str, Loader]:
        if self.source == "FMD":
            shots = find_images(f"FMD/{half}", data=data)
            fields = dict.fromkeys(name.rpartition("_")[0] for name in shots)
            return {field: partial(_repeats, shots, field) for field in fields}
        if isinstance(self.source, str | Path):
            folder = Path(data or ".").expanduser() / self.source
            return {name: partial(_read, folder / f"{name}.tif") for name in self.names or ()}
        arrays = self.source() if callable(self.source) else self.source
        return {name: partial(as_image, array) for name, array in arrays.items()}

    def _prepared(self, load: Loader) -> Image:
        if (stack := load()).shape[3:] not in ((), (3,)) or stack.ndim < 3:
            raise InputError(f"A study's stack is of grey or RGB planes, not {stack.shape}.")
        return np.array([prepare(plane, self.grey, self.size) for plane in stack])

    def _truth(self, load: Loader) -> Image:
        stack = self._prepared(load)
        if not self.halves:
            return stack
        return stack[1::2].mean(axis=0, keepdims=True).repeat(len(stack) // 2, axis=0)


def _repeats(shots: Mapping[str, Loader], field: str) -> Image:
    return np.array([load() for name, load in shots.items() if name.rpartition("_")[0] == field])


def _read(path: Path) -> Image:
    if not path.is_file():
        raise FileError(
            f"{path} is missing. Stacks are not downloaded: make it as the study's description "
            "says, and name the folder above its own with --data."
        )
    return read_image(path).pixels  # type: ignore[no-any-return]
