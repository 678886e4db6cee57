"""Mean scores from a user's file: a study's results, or a table from a spreadsheet."""

import csv
import io
import math
import re
import unicodedata
from itertools import product
from pathlib import Path

import pandas as pd

from denoise_lib.bench.export import FORMULA_STARTS
from denoise_lib.bench.results import read_results
from denoise_lib.core.errors import FileError
from denoise_lib.files.documents import read_limited
from denoise_lib.metrics.quality import METRICS
from denoise_lib.noise.models import IMPULSE_KINDS, PAPER_KINDS

MAX_TABLE_BYTES = 20_000_000
MAX_TITLE_ROWS = 20
NEEDED = ("method", "noise", "level")
READ = (*NEEDED, *METRICS, "told", "part", "image")
SYNONYMS = {"filter": "method", "density": "level", "p": "level", "model": "noise"}
BLANKS = ("", "-", "–", "—", "na", "n/a", "#n/a", "nan", "null")
BOUNDS = {"ssim": (-1, 1), "fsim": (0, 1), "mae": (0, math.inf)}
TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False, "": False}


def read_scores(path: str | Path) -> pd.DataFrame:
    """A row for each method, noise and level, with ``told`` and the quality metrics.

    A ``.json`` file is a study's results. Anything else is CSV with the columns ``method``,
    ``noise``, ``level`` and at least one metric. With an ``image`` column its rows are averaged.
    The table that the Pareto dashboard saves is read too.
    """
    is_json = Path(path).suffix.lower() == ".json"
    scores = read_results(path).summary if is_json else _read_table(path)
    for metric, (low, high) in BOUNDS.items():
        if metric in scores and len(
            wrong := scores[(scores[metric] < low) | (scores[metric] > high)]
        ):
            raise FileError(
                f"{path}: {wrong.method.iloc[0]} has {wrong[metric].iloc[0]:g} for {metric}, which "
                f"runs from {low:g} to {high:g}. Write a percentage with its sign, as in 97.1%."
            )
    if "part" in scores and scores.duplicated(list(NEEDED)).any():
        scores = scores.assign(method=scores.method + " (" + scores.part + ")")
    return scores[[*NEEDED, "told", *(metric for metric in METRICS if metric in scores)]]


def _read_table(path: str | Path) -> pd.DataFrame:
    try:
        text = read_limited(path, MAX_TABLE_BYTES, "a table of scores").decode("utf-8-sig")
        table = _parse(_unfolded(text, Path(path).name))
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text. Save it as CSV UTF-8.") from error
    except (ValueError, csv.Error) as error:
        raise FileError(f"{path} is not a table of scores: {error}.") from error
    cell = [column for column in ("part", *NEEDED) if column in table]
    if "image" not in table and len(again := table[table.duplicated(cell)]):
        raise FileError(
            f"{path}, line {again.index[0]}: {again.method.iloc[0]} has a second score under the "
            "same noise. Remove one, or add an image column to have them averaged."
        )
    how = {m: lambda values: values.mean(skipna=False) for m in METRICS if m in table}
    return table.groupby(cell, sort=False).agg(how | {"told": "any"}).reset_index()


def _unfolded(text: str, name: str) -> str:
    """A saved front has a column for each noise. The first release kept the rest in its name."""
    front = csv.DictReader(io.StringIO(text, newline=None))
    if not {"filter", *PAPER_KINDS} <= set(front.fieldnames or ()):
        return text
    named = re.match(r"pareto-\w+-(?P<metric>\w+)-(?P<density>\d+(\.\d+)?)", name)
    rows = [(named.groupdict() if named else {}) | row for row in front]
    if not rows or not {"metric", "density"} <= rows[0].keys():
        raise ValueError("it needs rows, and the columns metric and density")
    writer = csv.writer(long := io.StringIO())
    writer.writerow([*NEEDED, "told", *METRICS])
    for row, kind in product(rows, PAPER_KINDS):
        scores = (row[kind] if row["metric"] == metric else "" for metric in METRICS)
        is_told = row.get("standing") == "told"
        writer.writerow([row["filter"], kind, row["density"], is_told, *scores])
    return long.getvalue()


def _parse(text: str) -> pd.DataFrame:
    """The rows under the header, indexed by their line."""
    lines = list(io.StringIO(text, newline=None))
    start, delimiter, names = _find_header(lines[:MAX_TITLE_ROWS])
    reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True, strict=True)
    rows = {}
    for cells in reader:
        line = start + 1 + reader.line_num
        cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in cells]
        if sum(map(bool, cells)) < 2 or list(map(_column, cells)) == names:
            continue  # an empty row, a remark, or the header again
        if any(cells[len(names) :]):
            raise ValueError(f"line {line} has more cells than the header; quote decimal commas")
        given = dict.fromkeys(names, "") | dict(zip(names, cells, strict=False))
        rows[line] = {"told": False} | {n: _value(n, given[n], line) for n in READ if n in given}
        if rows[line]["noise"] in IMPULSE_KINDS and not 0 <= float(rows[line]["level"]) <= 1:
            raise ValueError(f"line {line} has the density {given['level']}; write 0.05 or 5%")
        if not 0 <= float(rows[line]["level"]) < math.inf:
            raise ValueError(f"line {line} has the level {given['level']}; write 0 or more")
    if not rows:
        raise ValueError("it has no rows under its header")
    return pd.DataFrame.from_dict(rows, orient="index")


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    for index, line in enumerate(lines):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [_column(cell) for cell in cells]
            if set(NEEDED) <= set(names) and set(METRICS) & set(names):
                if twice := [name for name in READ if names.count(name) > 1]:
                    raise ValueError(f"it has two columns for {twice[0]}")
                return index, delimiter, names
    raise ValueError(f"it needs the columns {', '.join(NEEDED)}, and one of {', '.join(METRICS)}")


def _column(title: str) -> str:
    name = title.casefold().replace("(db)", "").strip()
    return SYNONYMS.get(name, name)


def _value(column: str, cell: str, line: int) -> str | float | bool:
    if column in NEEDED and cell.casefold() in BLANKS[:4]:
        raise ValueError(f"line {line} has no {column}; fill in every row")
    if column == "noise":
        return re.sub(r"[\s_-]+", "-", cell.casefold().replace("&", " and "))
    if column == "told":
        if cell.casefold() not in TRUTHS:
            raise ValueError(f"line {line} has {cell!r} for told; write true or false")
        return TRUTHS[cell.casefold()]
    if column not in ("level", *METRICS):
        return cell[1:] if cell.startswith("'") and cell[1:].startswith(FORMULA_STARTS) else cell
    if column != "level" and cell.casefold() in BLANKS:
        return math.nan
    try:  # no score reaches a thousand, so a comma is a decimal one
        number = float(cell.removesuffix("%").replace(",", ".").replace("−", "-"))
    except ValueError:
        raise ValueError(f"line {line} has {cell!r} for {column}; write a plain number") from None
    return round(number / 100, 12) if cell.endswith("%") else number
