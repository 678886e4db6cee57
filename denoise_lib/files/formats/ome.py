"""An OME header: which of its planes lie in this file, and how to keep it true of new pixels."""

import re
from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any
from xml.dom import minidom
from xml.dom.minidom import Element

import numpy as np

from denoise_lib.files.formats.calibration import Distance

TYPES = {f"{u}int{n}": f"{u}int{n}" for u in ("u", "") for n in (8, 16, 32)}
TYPES |= {"bool": "bit", "float32": "float", "float64": "double"}

HISTORY_NAMESPACE = "denoise-lab/history"
NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


def names_files(xml: str) -> bool:
    """Whether the header says in which file each plane lies, as Micro-Manager's does."""
    return bool(re.search(r"<(\w+:)?UUID\b", xml))


class Header:
    """The header of the file called ``name``.

    A series is counted among the images that lie wholly in this file. The series None stands for
    the other images, some of whose planes may be this file's undescribed pages.
    """

    def __init__(self, xml: str, name: str = "") -> None:
        self._document = minidom.parseString(xml)
        self._root = root = _all(self._document, "OME")[0]
        self._own = _own_references(root, name)
        self._images = [each for each in _all(root, "Image") if each.parentNode is root]
        own = set(self._own)
        self._series = [
            image
            for image in self._images
            if _all(image, "TiffData") and own.issuperset(_all(image, "UUID"))
        ]
        self.is_changed = False

    def encode(self) -> bytes:
        """The XML."""
        return self._document.toxml(encoding="UTF-8")

    def channel_names(self, series: int) -> list[str]:
        """A name for each of that image's channels; empty where it has none."""
        channels = [each for image in self._find(series) for each in _all(image, "Channel")]
        return [channel.getAttribute("Name") for channel in channels]

    def distances(self, series: int) -> Iterator[Distance]:
        """That image's pixel sizes and time step."""
        for pixels in (each for image in self._find(series) for each in _all(image, "Pixels")):
            for axis in "TZYX":
                key, unit = ("TimeIncrement", "s") if axis == "T" else (f"PhysicalSize{axis}", "µm")
                yield axis, pixels.getAttribute(key), pixels.getAttribute(f"{key}Unit") or unit

    def forget_other_files(self) -> None:
        """Leave planes only to the series, without a file name for a reader to match."""
        _remove([*self._own, *(d for image in self._find(None) for d in _all(image, "TiffData"))])

    def keep_only(self, series: int) -> None:
        """Leave that image alone, with its planes as the pages in order."""
        image = self._series[series]
        first, *rest = _all(image, "TiffData")
        _all(image, "Pixels")[0].replaceChild(self._new("TiffData"), first)
        others = [each for each in self._images if each is not image]
        _remove([*rest, *others, *(_all(self._root, "Plate") if others else [])])

    def rename(self, name: str) -> None:
        """Under the old name, readers would take the planes from the old file."""
        for reference in self._own:
            if reference.hasAttribute("FileName"):
                self._set(reference, "FileName", NOT_XML.sub("?", name))

    def retype(self, series: int | None, dtype: np.dtype) -> None:
        """State another type for that image's samples."""
        for pixels in (each for image in self._find(series) for each in _all(image, "Pixels")):
            if pixels.getAttribute("Type") != TYPES[dtype.name]:
                self._set(pixels, "Type", TYPES[dtype.name])
                self._set(pixels, "SignificantBits", str(8 * dtype.itemsize))

    def annotate(self, series: int | None, lines: Sequence[str]) -> None:
        """Attach a comment to that image."""
        if not (lines and (images := self._find(series))):
            return
        if not (found := _all(self._root, "StructuredAnnotations")):
            found = [self._new("StructuredAnnotations")]
            following: Any = self._images[-1].nextSibling  # the schema fixes the order
            self._root.insertBefore(found[0], following)
        taken = {each.getAttribute("ID") for each in _all(found[0], "*")}
        label = next(name for n in count() if (name := f"Annotation:History:{n}") not in taken)
        comment = self._new("CommentAnnotation", ID=label, Namespace=HISTORY_NAMESPACE)
        text = self._document.createTextNode(NOT_XML.sub("?", "\n".join(lines)))
        found[0].appendChild(comment).appendChild(self._new("Value")).appendChild(text)
        for image in images:
            image.appendChild(self._new("AnnotationRef", ID=label))

    def _find(self, series: int | None) -> list[Element]:
        if series is None:
            whole = set(self._series)
            return [each for each in self._images if each not in whole and _all(each, "TiffData")]
        return self._series[series : series + 1]

    def _new(self, name: str, **attributes: str) -> Element:
        prefix = f"{self._root.prefix}:" if self._root.prefix else ""
        element = self._document.createElementNS(self._root.namespaceURI, prefix + name)
        for key, value in attributes.items():
            self._set(element, key, value)
        return element

    def _set(self, element: Element, key: str, value: str) -> None:
        self.is_changed |= element.getAttribute(key) != value
        element.setAttribute(key, value)


def _own_references(root: Element, name: str) -> list[Element]:
    """The UUID elements that mean this file: by its UUID, its name, or as the only file."""
    references = _all(root, "UUID")
    if uuid := root.getAttribute("UUID"):
        return [each for each in references if _text(each) == uuid]
    files = [each.getAttribute("FileName").lower() or _text(each) for each in references]
    if len(set(files)) == 1 and len(files) == len(_all(root, "TiffData")):
        return references
    return [each for each, file in zip(references, files, strict=True) if file == name.lower()]


def _all(parent: Element | minidom.Document, name: str) -> list[Element]:
    return list(parent.getElementsByTagNameNS("*", name))


def _text(element: Element) -> str:
    return "".join(node.nodeValue or "" for node in element.childNodes).strip()


def _remove(elements: Sequence[Element]) -> None:
    """A parent at a time, since ``removeChild`` would take quadratic time."""
    unwanted = set(elements)
    parents: set[Any] = {element.parentNode for element in elements}
    for parent in parents:
        parent.childNodes[:] = [node for node in parent.childNodes if node not in unwanted]
