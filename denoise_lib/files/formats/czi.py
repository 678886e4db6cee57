"""Zeiss's CZI, through pylibCZIrw, which stitches the tiles of each scene. It is only read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import IO, Any
from xml.etree import ElementTree

from denoise_lib.core.arrays import Image
from denoise_lib.files.formats.base import Format
from denoise_lib.files.formats.calibration import Calibration
from denoise_lib.files.formats.image_file import ImageFile
from denoise_lib.files.formats.planes import indexed_planes, on_disk

AXES = {"B": "Q", "V": "Q", "I": "Q", "R": "A", "H": "H", "T": "T", "C": "C", "Z": "Z"}
"""CZI's letters from the outermost in, and ours for them."""
TYPES = {"Gray8": "u1", "Gray16": "u2", "Gray32Float": "f4"}
TYPES |= {"Bgr24": "u1", "Bgr48": "u2", "Bgr96Float": "f4"}


@contextmanager
def _read(stream: IO[bytes]) -> Iterator[list[ImageFile]]:
    from pylibCZIrw.czi import open_czi

    found: dict[tuple[int, str], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))

    def note(_: int, block: Any) -> bool:
        place = block.coordinate.to_dict()
        along = found[place.get("S", 0), block.pixelType.name]
        for axis, index in place.items():
            along[axis].add(index)
        return True

    with on_disk(stream) as path, open_czi(path) as reader:
        reader.enumerate_subblocks(note)
        xml = ElementTree.fromstring(reader.raw_metadata or "<none/>")
        yield [_series(reader, xml, *key, found[key]) for key in sorted(found, key=lambda k: k[0])]


def _series(
    reader: Any, xml: ElementTree.Element, scene: int, kind: str, along: Mapping[str, set[int]]
) -> ImageFile:
    """The channels of one type in one scene."""
    scenes, is_colour = reader.scenes_bounding_rectangle_no_pyramid, kind.startswith("Bgr")
    box = scenes[scene] if scenes else reader.total_bounding_rectangle_no_pyramid
    indices = {axis: sorted(along[axis]) for axis in AXES if axis in along}
    counts = {axis: len(each) for axis, each in indices.items() if len(each) > 1}

    def plane(place: dict[str, int]) -> Image:
        at = {axis: each[place.get(axis, 0)] for axis, each in indices.items()}
        pixels = reader.read(roi=box, plane=at, scene=scene if scenes else None, pixel_type=kind)
        return pixels[..., ::-1]

    sizes = xml.iterfind("Metadata/Scaling/Items/Distance")
    image = "Metadata/Information/Image/Dimensions"
    distances = [(each.get("Id", "?"), each.findtext("Value"), "m") for each in sizes]
    distances.append(("T", xml.findtext(f"{image}/T/Positions/Interval/Increment"), "s"))
    shown = xml.iterfind("Metadata/DisplaySetting/Channels/Channel")
    titles = {each.get("Id"): each.get("Name") for each in shown}
    names = [
        each.get("Name") or titles.get(each.get("Id")) or each.get("Id", "")
        for number, each in enumerate(xml.iterfind(f"{image}/Channels/Channel"))
        if number in indices.get("C", [0])
    ]
    described = xml.find(f"{image}/S/Scenes/Scene[@Index='{scene}']")
    return ImageFile(
        indexed_planes(counts, (box.h, box.w, 3)[: 2 + is_colour], TYPES[kind], plane),
        axes="".join(AXES[axis] for axis in counts) + "YXS"[: 2 + is_colour],
        name="" if described is None else described.get("Name", ""),
        calibration=Calibration.of(distances, names),
        private=("the rest of the CZI metadata",),
    )


CZI = Format("CZI", (".czi",), rb"ZISRAWFILE", _read, None, stacks=True, library="pylibCZIrw")
