"""The methods of a study: the catalogue's, and any callable."""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args

from denoise_lib.bench.fingerprint import Fingerprint, fingerprint
from denoise_lib.core.arrays import Image, Mask
from denoise_lib.core.errors import InputError
from denoise_lib.pipeline.api import denoise
from denoise_lib.pipeline.catalogue import find_method

NOISY = "noisy"
"""The row that scores the noisy picture as it is."""

SHARED_SETTINGS = ("sigma", "strength", "effort", "also", "across")

Filter = Callable[..., Image]
Truth = Literal["sigma", "density", "mask"]


@dataclass(frozen=True)
class Entry:
    """One method of a study, and so one row of its results.

    Parameters
    ----------
    method : str or callable
        A name in ``METHODS``, ``"noisy"`` to score the input, ``"module:function"``, or a
        callable. In a study's file its key is ``name``.
    label : str, optional
        By default the method's name.
    options : dict, optional
        Keyword arguments for the method.
    told : {"sigma", "density", "mask"}, optional
        A fact about the true noise that it gets as a keyword argument. The results say so.
    detector : callable, optional
        Gives the mask that it flags in a noisy picture; by default the samples that it changes.
    note : str, optional
        What a reader should know beside its scores.

    Examples
    --------
    >>> Entry("nlm", options={"window": 21}, told="sigma").settings
    'nlm(window=21, sigma=the true one)'
    """

    method: str | Filter
    label: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    told: Truth | None = None
    detector: Callable[[Image], Mask] | None = None
    note: str = ""

    def __post_init__(self) -> None:
        if isinstance(self.method, str) and ":" in self.method:
            object.__setattr__(self, "label", self.label or self.method)
            object.__setattr__(self, "method", _import_filter(self.method))
        if not self.label:
            name = getattr(self.method, "__name__", type(self.method).__name__)
            object.__setattr__(self, "label", self.method if isinstance(self.method, str) else name)
        if self.told not in (None, *get_args(Truth)):
            raise InputError(f"A method is told sigma, density or mask, not {self.told!r}.")
        if isinstance(self.method, str):
            self._check_settings(self.method)
        elif not callable(self.method):
            raise InputError(f"The method {self.label} is neither a name nor a function.")

    def _check_settings(self, name: str) -> None:
        takes = () if name == NOISY else (*SHARED_SETTINGS, *find_method(name).options)
        if unknown := [key for key in (*self.options, self.told) if key and key not in takes]:
            raise InputError(
                f"The method {name} has no setting {unknown[0]}. "
                f"It has: {', '.join(takes) or 'none'}."
            )

    def run(
        self, noisy: Image, data_range: float, truth: Mapping[str, Any], axes: str | None = None
    ) -> Image:
        """Filter ``noisy`` on one thread."""
        settings = dict(self.options)
        if self.told:
            settings[self.told] = truth[self.told]
        if callable(self.method):
            return self.method(noisy, **settings)
        if self.method == NOISY:
            return noisy
        return denoise(noisy, self.method, axes=axes, data_range=data_range, threads=1, **settings)

    def fingerprint(self) -> Fingerprint:
        """Its code, settings and files. The label and the note do not count."""
        return fingerprint(self.method, sorted(self.options.items()), self.told, self.detector)

    @property
    def settings(self) -> str:
        """How it is called, in words that hold no paths."""
        name = getattr(self.method, "__qualname__", type(self.method).__name__)
        shown = [f"{key}={_brief(value)}" for key, value in self.options.items()]
        told = [f"{self.told}=the true one"] if self.told else []
        called = self.method if isinstance(self.method, str) else name
        return f"{called}({', '.join(shown + told)})"


def _brief(value: object) -> str:
    if isinstance(value, str | Path):
        return Path(value).name
    return str(value) if isinstance(value, int | float | None) else type(value).__name__


def _import_filter(name: str) -> Filter:
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's code
        raise InputError(
            f"The filter {name} cannot be loaded ({type(error).__name__}: {error}). Write it as "
            "module:function, as in my_filter:clean for a my_filter.py in the current folder."
        ) from error
