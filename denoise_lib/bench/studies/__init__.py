"""The named studies. Each is a module here with a function ``study() -> Study``.

``impulse_paper.py`` is the study ``impulse-paper``. Modules that start with ``_`` are not studies.
A module of the same name in ``report/sections`` adds sections to a study's report.

To ship a study's results, copy its ``results.json`` to ``bench/shipped/NAME.json``. Then run
``python tests/bench/test_shipped.py DATA NAME``. It recomputes a few of the shipped rows and, if
they agree, records the study's scores on a bundled picture. The tests fail once those move.
"""

import pkgutil
from importlib import import_module
from pathlib import Path

from denoise_lib.bench.study import Study
from denoise_lib.bench.study_file import read_study
from denoise_lib.core.errors import InputError


def study_names() -> list[str]:
    """The names that ``find_study`` knows."""
    modules = (module.name for module in pkgutil.iter_modules(__path__))
    return [name.replace("_", "-") for name in modules if not name.startswith("_")]


def find_study(study: Study | str | Path) -> Study:
    """The study of that name, or the one in that TOML file."""
    if isinstance(study, Study):
        return study
    if not isinstance(study, str | Path):
        raise InputError(
            f"A study is a Study, a name or a TOML file, not a {type(study).__name__}."
        )
    if study in study_names():
        return import_module(f"{__name__}.{str(study).replace('-', '_')}").study()
    if not Path(study).exists():
        raise InputError(
            f"There is no study or file {study}. Give a TOML file, or one of: "
            f"{', '.join(study_names())}."
        )
    return read_study(study)
