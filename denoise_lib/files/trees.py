"""Detector trees as JSON files."""

from functools import cache
from pathlib import Path
from typing import Literal, Self

from pydantic import StrictFloat, StrictStr, model_validator

from denoise_lib.core.errors import InputError
from denoise_lib.files.documents import Document, read_json, write_json
from denoise_lib.files.models.base import Provenance, shipped
from denoise_lib.impulse.primitives import find_primitives
from denoise_lib.impulse.tree import Tree


class TreeFile(Document):
    """What a tree's file holds."""

    format: Literal["denoise-lab tree"]
    version: Literal[1]
    primitives: str
    nodes: tuple[StrictStr | StrictFloat, ...]
    provenance: Provenance | None = None

    @classmethod
    def of(cls, tree: Tree, provenance: Provenance | None = None) -> Self:
        """The file for ``tree``."""
        return cls(
            format="denoise-lab tree",
            version=1,
            primitives=tree.primitives,
            nodes=tree.nodes,
            provenance=provenance,
        )

    @property
    def tree(self) -> Tree:
        """The tree that it describes."""
        return Tree(self.nodes, self.primitives)

    @model_validator(mode="after")
    def _is_a_tree(self) -> Self:
        Tree(self.nodes, self.primitives)
        return self


def read_tree(path: str | Path) -> Tree:
    """The tree in a JSON file of at most 1 MB. Nothing in the file is run as code.

    ``nodes`` lists each function before its arguments, and an optional ``provenance`` holds
    ``data``, ``seed`` and ``budget``. An unknown key, name or version is refused.
    """
    return read_json(path, TreeFile, "a detector tree").tree


def write_tree(path: str | Path, tree: Tree, provenance: Provenance | None = None) -> None:
    """Save ``tree`` for ``denoise(image, "gp", model=path)``."""
    write_json(path, TreeFile.of(tree, provenance))


@cache
def shipped_tree(primitives: str = "paper") -> Tree:
    """The tree that comes with the package for a set of primitives."""
    find_primitives(primitives)
    return read_tree(shipped(f"tree-{primitives}.json"))


def as_tree(model: Tree | str | Path | None) -> Tree:
    """What ``model=`` stands for: a tree, its file, or by default the shipped one."""
    if model is None:
        return shipped_tree()
    if isinstance(model, str | Path):
        return read_tree(model)
    if not isinstance(model, Tree):
        raise InputError(f"model is a Tree or the path of one, not {type(model).__name__}.")
    return model
