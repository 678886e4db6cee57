"""What the user says of an image, as against what is to be done to it."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from denoise_lib.core.arrays import Image
from denoise_lib.core.stack import Stack
from denoise_lib.pipeline.channel import Stated
from denoise_lib.pipeline.defect_maps import DefectMap, check_map, split_map
from denoise_lib.pipeline.source import Source, asks_for_floats, check_nodata, with_own_mask


@dataclass(frozen=True, eq=False)
class Declared:
    """The arguments of ``denoise`` that a ``Job`` takes."""

    axes: str | None = None
    across: str | None = None
    data_range: float | None = None
    defects: DefectMap = None
    noise: Any = None
    nodata: float | None = None
    ignore: ArrayLike | None = None
    mosaic: bool | str | None = None
    dtype: Any = None

    @classmethod
    def split(cls, arguments: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
        """Those of ``arguments`` that are its own, and the rest, which are the method's."""
        rest = dict(arguments)
        return {f.name: rest.pop(f.name) for f in fields(cls) if f.name in rest}, rest

    def source(self, image: Image | Stack, axes: str, marks: Any = None) -> Source:
        """``image``, which may be a masked array, with ``marks`` for what to ignore."""
        stack = Stack.of(image if isinstance(image, Stack) else np.asarray(image))
        mosaic = None if self.mosaic is None else bool(self.mosaic)
        nodata, as_floats = check_nodata(self.nodata), asks_for_floats(self.dtype)
        return Source(stack, axes, with_own_mask(marks, image), nodata, mosaic, as_floats)

    def stated(self, shape: tuple[int, ...], axes: str) -> list[Stated]:
        """For each channel along C of an image of that shape."""
        maps = split_map(check_map(self.defects), shape, axes)
        return [Stated(n, len(maps), self.data_range, self.noise, m) for n, m in enumerate(maps)]
