"""The one list of methods, which the command line, the dashboards and the tests all read."""

from importlib.util import find_spec

from denoise_lib.core.errors import InputError
from denoise_lib.damage.kinds import KINDS
from denoise_lib.pipeline.method import Method
from denoise_lib.pipeline.methods import blind, comparison, ensemble_paper, impulse_paper

OF_KINDS = [
    Method(kind.name, kind.summary, "ours", "lines", lambda _: (), adjustable=False)
    for kind in KINDS.values()
]
"""They have no steps of their own: the planner adds their repairs, as it does for ``also``."""

METHODS: dict[str, Method] = {
    method.name: method
    for method in (
        *blind.METHODS,
        *OF_KINDS,
        *impulse_paper.METHODS,
        *ensemble_paper.METHODS,
        *comparison.METHODS,
    )
}


def find_method(name: str) -> Method:
    """The method called ``name``."""
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from: {', '.join(METHODS)}.")
    return METHODS[name]


def available_methods() -> list[Method]:
    """The methods whose optional packages are installed."""
    return [method for method in METHODS.values() if not method.needs or find_spec(method.needs)]
