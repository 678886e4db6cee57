"""The methods section of a batch's report: only what was done, with its models and sources."""

import os
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from denoise_lib.bench.provenance import PACKAGES
from denoise_lib.files.documents import file_digest
from denoise_lib.files.models.base import shipped
from denoise_lib.pipeline.batch.file_job import Account
from denoise_lib.pipeline.catalogue import METHODS
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.report.section import Block

IMPULSE_PAPER = (
    "Fajardo-Delgado, Rodríguez-González, Sandoval-Pérez, Molinar-Solís and Sánchez-Cervantes, "
    "Genetic Programming to Remove Impulse Noise in Color Images, Applied Sciences 14(1), 126, "
    "2024, doi:10.3390/app14010126"
)
ENSEMBLE_PAPER = "Oh, Bayesian ensemble learning for image denoising, arXiv:1308.1374, 2013"
NLM, FOE = "Buades, Coll and Morel, 2005", "Roth and Black, 2005"

SOURCES = {
    "auto": (IMPULSE_PAPER, ENSEMBLE_PAPER),
    "impulse": (IMPULSE_PAPER,),
    "gaussian": (ENSEMBLE_PAPER,),
    "gp": (IMPULSE_PAPER,),
    "nlm": (NLM,),
    "foe": (FOE,),
    "ensemble": (ENSEMBLE_PAPER, NLM, FOE),
    "vmf": ("Astola, Haavisto and Neuvo, 1990",),
    "dbain": ("Srinivasan and Ebenezer, 2007",),
    "nafsm": ("Toh and Mat Isa, 2010",),
    "fmpgf": ("Camarena, Gregori, Morillas and Sapena, 2008",),
    "gsapa": ("Aggarwal and Majumdar, 2014",),
    "idcnn": ("Radlak, Malinski and Smolka, 2020",),
    "bm3d": ("Dabov, Foi, Katkovnik and Egiazarian, 2007",),
}

SHIPPED_MODELS = {
    "auto": "experts-*",
    "gaussian": "experts-*",
    "gp": "tree-paper.*",
    "foe": "foe.*",
    "ensemble": "foe.*",
    "idcnn": "idcnn.*",
}
"""What each method may read unless the user gives a model."""

MIXED = "Planes were cleaned with the help of their neighbours, so they are not independent."


def as_text(name: str | Path) -> str:
    """A file name may hold bytes that are no text."""
    return os.fsencode(name).decode(errors="backslashreplace")


def listed(named: dict[str, Any], form: str = "{} {}") -> str:
    """Names and their values in a line."""
    return ", ".join(form.format(*pair) for pair in named.items())


class Methods:
    """What a recipe did to the series with these accounts."""

    def __init__(self, recipe: Recipe, accounts: Sequence[Account]) -> None:
        self._recipe, self._method = recipe, METHODS[recipe.method]
        self._titles = [title for account in accounts for title, _ in account.steps]
        self._removed_grain = self._method.removes_grain and any(
            account.steps and (account.sigma or recipe.sigma) for account in accounts
        )
        self._accounts = [account for account in accounts if account.steps]
        self.settings = {
            name: as_text(value) if isinstance(value, str) else value
            for name, value in recipe.used.items()
        }
        self.models = {as_text(path.name): file_digest(path)[:12] for path in self._files()}
        """The start of the SHA-256 of each file that shaped the result."""

    def blocks(self) -> list[Block]:
        """A paragraph to quote, and the facts behind it."""
        method = self._method
        versions = {name: version(name) for name in (*PACKAGES, "tifffile", "imagecodecs")}
        facts = {
            "Method": method.full_name,
            "Settings": listed(self.settings, "{} = {}"),
            "Models (SHA-256)": listed(self.models) or "none",
            "Versions": listed(versions),
        }
        steps = dict.fromkeys(title.rpartition(": ")[2] for title in self._titles)
        source = "It builds on" if method.family == "ours" else "It is due to"
        sentences = [
            f"Images were denoised with Denoise Lab {versions['denoise-lab']} "
            f"({facts['Settings']}).",
            self._noise_words(),
            f"Each image had those of these steps that it needed: {'; '.join(steps)}."
            if len(steps) > 1
            else f"The step taken was: {''.join(steps) or 'none'}.",
            MIXED * any(account.mixes_planes for account in self._accounts),
            f"{source}: {'; '.join(SOURCES[method.name])}." if method.name in SOURCES else "",
        ]
        return [" ".join(filter(None, sentences)), pd.DataFrame(facts.items(), columns=["Run", ""])]

    @property
    def _measures(self) -> bool:
        return self._method.family == "ours" or self._method.removes_grain

    def _noise_words(self) -> str:
        if not self._measures:
            return ""
        if self._recipe.noise:
            return "The noise was measured beforehand."
        if self._recipe.gain:
            return "The noise was stated as Poisson noise and Gaussian read noise."
        if self._recipe.sigma is not None and self._method.removes_grain:
            return "The noise was stated as white Gaussian noise of standard deviation sigma."
        return "The noise was measured for each channel of each file."

    def _files(self) -> list[Path]:
        recipe, method = self._recipe, self._method
        patterns = ["gauge.*"] * self._measures
        has_run = self._removed_grain or method.removes == "impulses"
        named = [account.experts for account in self._accounts if account.experts is not None]
        if method.family == "ours" and len(named) == len(self._accounts):
            patterns += sorted({name for names in named for name in names})
        elif has_run and not recipe.model and method.name in SHIPPED_MODELS:
            patterns.append(SHIPPED_MODELS[method.name])
        patterns += ["ensemble.*"] * (has_run and method.name in ("foe", "ensemble"))
        own = [path for name, path in recipe.files.items() if name in self.settings]
        return [*(path for pattern in patterns for path in sorted(shipped("").glob(pattern))), *own]
