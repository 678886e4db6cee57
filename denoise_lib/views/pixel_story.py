"""One pixel's story, in words, a table and a small picture."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from markupsafe import Markup

from denoise_lib.core.arrays import Image
from denoise_lib.files.images import upright
from denoise_lib.pipeline.explanation import PixelStory
from denoise_lib.views import html
from denoise_lib.views.pictures import Limits, display_range, to_display

CHANNEL_NAMES = {1: ("Grey",), 3: ("Red", "Green", "Blue")}


def pixel_story(
    story: PixelStory,
    limits: Limits | None = None,
    orientation: int = 1,
    final: Image | None = None,
) -> Markup:
    """The verdict, its figures, and the pixel's surroundings before and after.

    ``final`` is what became of the pixel, if smoothing took it further than the repair alone.
    """
    limits = limits or display_range(story.before)
    is_centre = np.zeros(story.before.shape[:2], bool)
    is_centre[story.centre] = True
    names, judged = CHANNEL_NAMES[len(story.value)], slice(1 if story.impulses.smeared else None)
    value = {"Value": map(_number, story.value)}
    reasons = {
        "Predicted": map(_number, story.predicted[judged], story.spread),
        "Spread": (f"±{_number(spread, spread)}" for spread in story.spread[judged]),
        "Odds of a hit": map(odds, story.probability[judged]),
    }
    result = {"Result": map(_number, story.repaired if final is None else final)}
    if story.impulses.smeared:
        table = _table(names, value | result) + _table(["Brightness"], reasons)
    else:
        table = _table(names, value | reasons | result)
    patches = {"Before": story.before} | ({"After": story.after} if final is None else {})
    return html.render(
        "pixel_story.html",
        verdict=verdict(story, is_smoothed=final is not None),
        table=table,
        patches={label: _colours(upright(p, orientation), limits) for label, p in patches.items()},
        centre=np.argwhere(upright(is_centre, orientation))[0].tolist(),
    )


def _table(names: Sequence[str], rows: Mapping[str, Iterable[str]]) -> Markup:
    return html.render(
        "table.html",
        columns=["", *names],
        numeric=[False] + [True] * len(names),
        rows=[[label, *cells] for label, cells in rows.items()],
        marked=[label == "Result" for label in rows],
    )


def verdict(story: PixelStory, is_smoothed: bool = False) -> str:
    """What was concluded and why, in a sentence or two."""
    if not np.isfinite(story.value).all():
        return "This pixel has no value, and stays that way."
    if not story.impulses.density:
        return "The diagnosis found no impulses, so this pixel stays as it is."
    if story.impulses.smeared:
        found = "is a spike" if story.probability[0] > 0.5 else "is no spike"
        return f"JPEG has smeared the impulses, so only the brightness was judged: it {found}." + (
            " What the compression spread over it was smoothed." * is_smoothed
        )
    smoothed = " Grain removal then moved it, as it does every pixel." * is_smoothed
    if story.recurs:
        return f"No impulse: it stands out, but its colour recurs nearby too often.{smoothed}"
    names = [name.lower() for name in CHANNEL_NAMES[len(story.value)]]
    hit = [name for name, chance in zip(names, story.probability, strict=True) if chance > 0.5]
    away = float(np.max(np.abs(story.value - story.predicted) / story.spread))
    distance = f"{away:.1f} spreads from what its neighbours predicted"
    if len(hit) == len(names):
        return f"Hit: the pixel lies {distance}, and takes their prediction.{smoothed}"
    if hit:
        clean = " and ".join(name for name in names if name not in hit)
        repair = f"The repair is the prediction, corrected by {clean}."
        return f"Hit in {' and '.join(hit)}. {repair}{smoothed}"
    if is_smoothed:
        return f"No impulse: the pixel lies {distance}.{smoothed}"
    if (story.repaired != story.value).any():
        return f"Probably clean, though {distance}. It moves a little, as far as the odds warrant."
    return f"Clean: the pixel lies {distance}, and stays as it is."


def odds(probability: float) -> str:
    """A probability as odds, as far as they mean anything.

    >>> odds(0.9), odds(0.25), odds(1.0)
    ('9:1', '1:3', '>999:1')
    """
    likelier = max(probability, 1 - probability)
    if likelier > 0.999:
        return ">999:1" if probability > 0.5 else "<1:999"
    ratio = f"{float(f'{likelier / (1 - likelier):.2g}'):g}"
    return f"{ratio}:1" if probability > 0.5 else f"1:{ratio}"


def _number(value: float, spread: float | None = None) -> str:
    """To two figures of ``spread``, or else to six of its own."""
    if spread is None:
        return f"{value:.6g}"
    return f"{round(value, 1 - int(np.floor(np.log10(spread)))) + 0.0:.6g}"


def _colours(patch: Image, limits: Limits) -> list[list[list[int]]]:
    return np.broadcast_to(to_display(patch, limits), (*patch.shape[:2], 3)).tolist()
