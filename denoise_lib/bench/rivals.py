"""Put the methods of an earlier run of a study beside those of a new one."""

import re

import pandas as pd

from denoise_lib.bench.provenance import PartRecord
from denoise_lib.bench.results import Results

CASE = ["part", "dataset", "image", "noise", "level", "seed"]


def with_rivals(results: Results, earlier: Results, origin: str) -> Results:
    """``results``, and the methods that it lacks and that met all its very cases in ``earlier``.

    Each of those gets the note ``origin``.
    """
    tables, parts = [results.cases], []
    for part in results.record.parts:
        own = results.cases.loc[results.cases.part == part.name, CASE].drop_duplicates()
        same, methods = earlier.cases.merge(own, on=CASE), list(part.methods)
        for method in (m for other in _alike(part, results, earlier) for m in other.methods):
            rows = same[same.method == method.label]
            if len(rows) == len(own) and all(method.label != m.label for m in part.methods):
                tables.append(rows.reindex(columns=results.cases.columns))
                note = method.note if origin in method.note else f"{method.note} {origin}".strip()
                methods.append(method.model_copy(update={"note": note}))
        parts.append(part.model_copy(update={"methods": methods}))
    record = results.record.model_copy(update={"parts": parts})
    return Results(pd.concat(tables, ignore_index=True), record)


def covers(results: Results, earlier: Results) -> bool:
    """Whether ``results`` has a score for every case and method that ``earlier`` has one for."""
    keys = [*CASE, "method"]
    old, new = (each.cases.loc[each.cases.error == "", keys] for each in (earlier, results))
    is_alike = all(_alike(part, earlier, results) for part in earlier.record.parts)
    return is_alike and len(old.merge(new)) == len(old)


def _alike(part: PartRecord, own: Results, other: Results) -> list[PartRecord]:
    """The part of that name in ``other``, if its pictures were prepared in the same way."""

    def prepared(each: PartRecord) -> object:
        return each.name, [re.sub(r" \(\d+\)", "", pictures) for pictures in each.images]

    parts = other.record.parts if own.record.name == other.record.name else []
    return [each for each in parts if prepared(each) == prepared(part)]
