"""The scripts and stylesheets of our own widgets."""

from pathlib import Path
from typing import Any
from uuid import uuid4

import anywidget
import traitlets

STATIC = Path(__file__).parent / "static"


def asset(name: str) -> str:
    """The text of a file in ``panels/static``."""
    return (STATIC / name).read_text(encoding="utf-8")


def script(*names: str) -> str:
    """A widget's module. It cannot import its neighbours, so the shared functions go in front."""
    return "".join(asset(f"{name}.js") for name in ("dom", *names))


class Scripted(anywidget.AnyWidget):
    """The base of our own widgets. ``dom.js`` needs to know which model each one is."""

    own_id = traitlets.Unicode().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        name = uuid4().hex
        super().__init__(model_id=name, own_id=name, **traits)
