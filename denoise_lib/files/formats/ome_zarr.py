"""OME-Zarr 0.4 and 0.5, through zarr. Every image of a plate or a collection is a series."""

import math
import shutil
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from denoise_lib.core.stack import Frames, Stack
from denoise_lib.files import stores
from denoise_lib.files.atomic import UNFINISHED, discard
from denoise_lib.files.formats import zarr_blocks
from denoise_lib.files.formats.base import Format, Refusal, left_out
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile

CHUNK_SIDE = 1024
"""Of a new store, whose pyramid ends with a level that fits one chunk."""
SLOTS = {"t": "time", "c": "channel", "z": "space"}
ARRAY_FILES = ("zarr.json", ".zarray", ".zattrs")


@dataclass(frozen=True)
class Storage:
    """Where a series lies."""

    root: Path
    levels: tuple[str, ...]
    """The paths of its arrays, from the finest."""
    shape: tuple[int, ...]

    def level(self, number: int, draft: Path | None = None) -> Any:
        """One of its arrays: to read, or in the ``draft`` of a copy of the store to write."""
        import zarr

        mode: Any = "r+" if draft else "r"
        return zarr.open_array(draft or self.root, path=self.levels[number], mode=mode)


def _read(root: Path) -> list[ImageFile]:
    import zarr

    top = zarr.open(root, mode="r", use_consolidated=False) if stores.is_store(root) else None
    images = list(_images(top, root, "")) if isinstance(top, zarr.Group) else []
    if not images:
        raise Refusal("is not an OME-Zarr image, plate or collection.")
    reader = zarr_blocks.Reader()
    return [_series(root.absolute(), group, reader) for group in images]


def _attributes(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _images(top: Any, root: Path, path: str) -> Iterator[Any]:
    """By folder, since a plate's rows need not be groups. An image's labels are not looked into."""
    node = top.get(path) if path else top
    if hasattr(node, "shape"):
        return
    if node is not None and "multiscales" in _attributes(node):
        yield node
        return
    names = [each.name for each in (root / path).iterdir() if each.is_dir()]
    for name in sorted(names, key=lambda name: (len(name), name)):
        yield from _images(top, root, f"{path}/{name}".lstrip("/"))


def _series(root: Path, group: Any, reader: zarr_blocks.Reader) -> ImageFile:
    about = _attributes(group)
    pyramid = about["multiscales"][0]
    levels = [group[each["path"]] for each in pyramid["datasets"]]
    finest = levels[0]
    if finest.dtype.kind not in "buif":
        raise Refusal(f"holds samples of {finest.dtype}, which are not an image's.")
    stated = pyramid.get("axes", "tczyx"[-finest.ndim :])
    axes = [each if isinstance(each, dict) else {"name": each} for each in stated]
    letters = [*map(_letter, axes[:-2]), "Y", "X"]
    scale = np.ones(finest.ndim)
    for holder in (pyramid, pyramid["datasets"][0]):
        for change in holder.get("coordinateTransformations") or ():
            scale = scale * change.get("scale", 1)
    units = [each.get("unit") for each in axes]
    names = (each.get("label") or "" for each in about.get("omero", {}).get("channels", ()))
    stack = reader.stack(finest)
    return ImageFile(
        stack,
        axes="".join(a for a, n in zip(letters, finest.shape, strict=True) if n > 1 or a in "YX"),
        role="ancillary" if "image-label" in about else "picture",
        name=group.path or pyramid.get("name") or "",
        calibration=Calibration.of(zip(letters, scale, units, strict=True), names),
        storage=Storage(root, tuple(each.path for each in levels), stack.shape),
        private=("the store's labels, tables and other metadata",),
    )


def _letter(axis: dict[str, str]) -> str:
    kind = axis.get("type") or SLOTS.get(axis["name"].lower())
    return {"time": "T", "channel": "C", "space": "Z"}.get(kind or "", "Q")


def _write(folder: Path, file: ImageFile, name: str) -> list[str]:
    import zarr

    series = file.series
    old: Storage | None = file.storage
    is_whole = file.original is not None and file.original.series == len(series)
    if old and is_whole and all(_fits(each, old.root) for each in series):
        _update(folder, old.root, [each for each in series if not each.is_untouched()])
        return []
    layout = {"ome": {"version": "0.5", "bioformats2raw.layout": 3}}
    images = [image for each in series for image in _within_five_axes(each)]
    top = zarr.create_group(folder, attributes=layout if len(images) > 1 else None)
    for number, each in enumerate(images):
        _write_anew(top.create_group(str(number)) if len(images) > 1 else top, each)
    lost = left_out([part for each in series for part in (*each.private, *each.metadata.parts())])
    if len(images) > len(series):
        return [f"An OME-Zarr image has five axes at most, so there are {len(images)}.", *lost]
    return lost


def _within_five_axes(file: ImageFile) -> Iterator[ImageFile]:
    """The series, or else an image for each place along an axis that OME-Zarr has no room for."""
    if _slots(file.axes) is not None:
        yield file
        return
    stack = Stack.of(file.pixels, min(map(file.axes.index, "YX")))
    axis = min(range(stack.depth), key=lambda n: "TZC".find(file.axes[n]))
    shape = stack.shape[:axis] + stack.shape[axis + 1 :]
    axes = file.axes[:axis] + file.axes[axis + 1 :]
    frames = np.moveaxis(np.arange(stack.count).reshape(stack.shape[: stack.depth]), axis, 0)
    for place, own in enumerate(frames):
        read = partial(_frames_among, stack, own.ravel().tolist())
        part = Stack(shape, stack.dtype, stack.depth - 1, read)
        name = f"{file.name} {file.axes[axis]}={place}".strip()
        yield from _within_five_axes(replace(file, pixels=part, axes=axes, name=name))


def _frames_among(stack: Stack, own: Sequence[int], numbers: Sequence[int]) -> Frames:
    return stack.read([own[number] for number in numbers])


def _fits(file: ImageFile, root: Path) -> bool:
    old = file.storage
    return isinstance(old, Storage) and (old.root, old.shape) == (root, file.pixels.shape)


def _update(folder: Path, root: Path, changed: Sequence[ImageFile]) -> None:
    for each in changed:
        arrays = begin_copy(folder, each.storage, each.pixels.dtype)
        stack = Stack.of(each.pixels, each.pixels.ndim - 2)
        if stack.depth != stack.ndim - 2:
            stack = Stack.of(np.asarray(stack), stack.ndim - 2)
        zarr_blocks.fill(arrays[0], zarr_blocks.whole(arrays[0]), stack.frames)
        _redraw(arrays)
    finish_copy(folder, root, [each.storage for each in changed])


def begin_copy(draft: Path, old: Storage, dtype: np.dtype) -> list[Any]:
    """The levels of a series in a copy of its store, in that type. Chunks that are there stay."""
    for number, level in enumerate(old.levels):
        with TemporaryDirectory() as spare:
            folder = old.root / level
            if (array := old.level(number)).dtype.name != dtype.name:
                _create_like(array, folder := Path(spare), dtype)
            for name in ARRAY_FILES:
                if (folder / name).is_file():
                    _copy(folder / name, draft / level / name)
    return [old.level(number, draft) for number in range(len(old.levels))]


def finish_copy(draft: Path, root: Path, renewed: Sequence[Storage]) -> None:
    """Copy all of the store but those series, whose levels have been written."""
    import zarr

    for path in list(draft.rglob(f"*{UNFINISHED}")):  # a chunk whose writer was killed
        discard(path)
    levels = {PurePosixPath(level) for each in renewed for level in each.levels}
    for path in stores.files_in(root):
        if levels.isdisjoint((name := PurePosixPath(path.relative_to(root).as_posix())).parents):
            _copy(path, draft / name)
    if renewed and zarr.open_group(draft, mode="r").metadata.consolidated_metadata:
        with warnings.catch_warnings(action="ignore"):  # that version 3 does not define it yet
            zarr.consolidate_metadata(draft)


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _create_like(array: Any, folder: Path, dtype: np.dtype) -> None:
    import zarr

    old = array.metadata
    if old.zarr_format == 2:
        own = {"chunk_key_encoding": {"name": "v2", "separator": old.dimension_separator}}
    else:
        own = {"chunk_key_encoding": old.chunk_key_encoding, "dimension_names": old.dimension_names}
    same = {key: getattr(array, key) for key in ("shape", "chunks", "shards", "compressors")}
    same |= own | {"zarr_format": old.zarr_format, "attributes": dict(array.attrs)}
    zarr.create_array(folder, dtype=dtype, fill_value=array.fill_value, **same)


def _redraw(arrays: Sequence[Any]) -> None:
    for large, small in pairwise(arrays):
        zarr_blocks.reduce_into(small, large, zarr_blocks.whole(small))


def _slots(axes: str) -> dict[str, int] | None:
    """Which axis takes each of OME-Zarr's places before y and x; None if there are too many."""
    rest = {n: letter for n, letter in enumerate(axes) if letter not in "YX"}
    taken: dict[str, int] = {}
    for wishes in ({"T": "t", "C": "c", "Z": "z"}, {"S": "c"}, {}):
        for number, letter in list(rest.items()):
            free = [
                slot for slot in wishes.get(letter, "" if wishes else "ztc") if slot not in taken
            ]
            if free:
                taken[free[0]] = number
                del rest[number]
    return None if rest else {slot: taken[slot] for slot in SLOTS if slot in taken}


def _spread(array: Any, file: ImageFile, order: Sequence[int]) -> None:
    """Write each frame once, into an array that has the file's axes in that order."""
    stack = Stack.of(file.pixels, min(map(file.axes.index, "YX")))
    depth = stack.depth
    with stack.frames() as frames:
        for place, frame in zip(np.ndindex(stack.shape[:depth]), frames, strict=True):
            index = tuple(place[axis] if axis < depth else slice(None) for axis in order)
            array[index] = frame.transpose([axis - depth for axis in order if axis >= depth])


def _write_anew(group: Any, file: ImageFile) -> None:
    slots, calibration = _slots(file.axes) or {}, file.calibration or Calibration()
    order = [*slots.values(), *map(file.axes.index, "YX")]
    names, letters = [*slots, "y", "x"], [file.axes[axis] for axis in order]
    axes = [{"name": name, "type": SLOTS.get(name, "space")} for name in names]
    for axis, letter in zip(axes, letters, strict=True):
        if letter in calibration.steps:
            axis["unit"] = "second" if letter == "T" else "micrometer"
    *counts, height, width = (file.pixels.shape[axis] for axis in order)
    *outer, down, across = (calibration.steps.get(letter, 1.0) for letter in letters)
    arrays, datasets = [], []
    for level in range(1 + max(math.ceil(math.log2(max(height, width) / CHUNK_SIDE)), 0)):
        factor = 2**level
        shape = (*counts, -(-height // factor), -(-width // factor))
        chunks = (*[1] * len(counts), *(min(side, CHUNK_SIDE) for side in shape[-2:]))
        form = {"shape": shape, "chunks": chunks, "dimension_names": names}
        arrays.append(group.create_array(str(level), dtype=file.pixels.dtype, **form))
        shift = [*[0.0] * len(outer), *((factor - 1) / 2 * step for step in (down, across))]
        changes = [{"type": "scale", "scale": [*outer, down * factor, across * factor]}]
        changes.append({"type": "translation", "translation": shift})
        datasets.append({"path": str(level), "coordinateTransformations": changes})
    _spread(arrays[0], file, order)
    _redraw(arrays)
    pyramid = {"name": file.name or "image", "axes": axes, "datasets": datasets}
    about: dict[str, Any] = {"version": "0.5", "multiscales": [pyramid]}
    if labels := calibration.names(file.sizes.get("C", 1)) if "S" not in letters else ():
        about["omero"] = {"channels": list(_channels(labels, arrays[-1], names))}
    group.attrs["ome"] = about


def _channels(labels: Sequence[str], coarsest: Any, names: list[str]) -> Iterator[dict[str, Any]]:
    """Viewers want a colour and a range with each name. The range is that of a middle plane."""
    for number, label in enumerate(labels):
        sizes = zip(names[:-2], coarsest.shape, strict=False)
        plane = coarsest[*(number if name == "c" else size // 2 for name, size in sizes), :, :]
        finite = plane[np.isfinite(plane)]
        low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
        window = {"min": low, "max": high, "start": low, "end": high}
        yield {"label": label, "color": "FFFFFF", "window": window}


def _obstacle(file: ImageFile) -> str | None:
    depth = Stack.of(file.pixels, min(map(file.axes.index, "YX"))).depth
    return "more than five axes in one frame" if _slots(file.axes[depth:]) is None else None


OME_ZARR = Format(
    "OME-Zarr",
    (stores.SUFFIX,),
    rb"(?!)",  # a folder has no first bytes
    _read,
    _write,
    stacks=True,
    counts=True,
    turns=False,
    obstacle=_obstacle,
    can_copy=lambda file, name: False,
    library="zarr",
)
