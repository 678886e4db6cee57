"""What the Denoise dashboard shows of an open image: pictures, words and code."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from markupsafe import Markup

from denoise_lib.core.arrays import Image
from denoise_lib.core.picture import Region
from denoise_lib.files.images import output_name
from denoise_lib.pipeline.explanation import explain_pixel
from denoise_lib.pipeline.viewer.preview import Box, OpenImage, Preview, Settings
from denoise_lib.views import html
from denoise_lib.views.pictures import Limits, difference, mask_picture, to_display
from denoise_lib.views.pixel_story import pixel_story

VIEWS = ("Wipe", "Side by side", "Removed", "Changed")

SAMPLE_NAMES = {
    1: ("Grey",),
    2: ("Grey", "Alpha"),
    3: ("Red", "Green", "Blue"),
    4: ("Red", "Green", "Blue", "Alpha"),
}


@dataclass(frozen=True)
class Lazy:
    """A picture of which only the parts that are looked at get computed."""

    shape: tuple[int, ...]
    compute: Callable[[Region], Image]

    def __getitem__(self, region: Region) -> Image:
        return self.compute(region)


def pictures(cleaned: Preview, view: str, limits: Limits) -> dict[str, Lazy]:
    """The labelled pictures of one of ``VIEWS``."""
    before, after = cleaned.source.before, cleaned.after
    drawn: dict[str, Callable[[Region], Image]]
    if view == "Removed":
        grain = cleaned.source.noise.sigma or np.inf  # a few hot pixels must not hide it
        span = 2.5 * min(cleaned.removed, grain) or 1.0
        label = f"Before less after: grey is 0, white is +{_rounded(span)}"
        drawn = {label: lambda region: difference(before[region], after(region), span)}
    elif view == "Changed":
        label = "Values that changed, each in its channel's colour"
        drawn = {label: lambda r: mask_picture((before[r] != after(r)) & np.isfinite(before[r]))}
    else:
        drawn = {
            "Before": lambda region: to_display(before[region], limits),
            "After": lambda region: to_display(after(region), limits),
        }
    return {label: Lazy(before.shape, compute) for label, compute in drawn.items()}


def file_card(image: OpenImage, limits: Limits) -> Markup:
    """The file's name and form, and how its values are shown if that is not evident."""
    facts = [image.whole_file.summary]
    if image.before.itemsize > 1:
        facts.append(f"shown from {_rounded(limits[0], 5)} to {_rounded(limits[1], 5)}")
    return html.render("file.html", name=image.name, facts=facts)


def steps_taken(cleaned: Preview) -> Markup:
    """What was done, in order."""
    return html.render("steps.html", steps=cleaned.steps)


def outcome(cleaned: Preview) -> str:
    """How much changed, and where that was counted."""
    whole = "Whole image" if cleaned.source.whole_file is cleaned.source.file else "This plane"
    where = whole if cleaned.is_whole else "Preview"
    if not cleaned.changed:
        return f"{where}: no value changed"
    share = _rounded(100 * cleaned.changed)
    return f"{where}: {share}% of the values changed, by {_rounded(cleaned.removed)} (RMS)"


def pixel_card(cleaned: Preview, row: int, column: int, limits: Limits) -> Markup:
    """One pixel: how the impulse repair judged it, and its values after all the steps."""
    card, image = html.heading(f"Row {row}, column {column}"), cleaned.source
    box = Box(row, column, row + 1, column + 1)
    if not cleaned.box.covers(box):
        return card + html.text("This pixel is outside the preview.")
    stored, defects = image.stored_box(box), image.job.channels[0].defects
    if defects is not None and defects[stored.region].any():
        card += html.text("This pixel is bad in every frame.")
    elif cleaned.repairs_impulses:
        story = explain_pixel(image.job, stored.top, stored.left, cleaned.settings.strength)
        card += pixel_story(story, limits, image.file.orientation)
        if not image.noise.sigma or cleaned.settings.method == "impulse":
            return card
        card += html.heading("With the grain removed too")
    return card + _before_and_after(cleaned, box.region)


def _before_and_after(cleaned: Preview, region: Region) -> Markup:
    before, after = cleaned.source.before[region].ravel(), cleaned.after(region).ravel()
    names = SAMPLE_NAMES[len(before)]
    return html.render(
        "table.html",
        columns=["", *names],
        numeric=[False] + [True] * len(names),
        rows=[[label, *map(_value, row)] for label, row in (("Before", before), ("After", after))],
        marked=[False, False],
    )


def clean_name(image: OpenImage) -> str:
    """The name of the cleaned file, which keeps the format."""
    stem = plain_stem(image)
    return output_name(image.file, f"{stem}-clean{image.name.removeprefix(stem)}")


def plain_stem(image: OpenImage) -> str:
    """The file's name without its suffix, of which the ``.ome`` in ``.ome.tif`` is a part."""
    stem = PurePath(PurePath(image.name).stem)
    return stem.stem if stem.suffix.lower() == ".ome" else stem.name


def python_line(image: OpenImage, settings: Settings) -> str:
    """The calls that make the same file."""
    chosen = "".join(f", {name}={value!r}" for name, value in _not_default(settings).items())
    if image.whole_file.others:
        names = f"[{image.name!r}], {clean_name(image)!r}"
        return (
            "from denoise_lib.pipeline.batch import Batch, Recipe\n"
            f"list(Batch({names}, Recipe({chosen.removeprefix(', ')})).run())"
        )
    return (
        f"import denoise_lib as dl; file = dl.read_image({image.name!r})\n"
        f"dl.write_image({clean_name(image)!r}, "
        f"file.with_pixels(dl.denoise(file.pixels, axes=file.axes{chosen})))"
    )


def command_line(image: OpenImage, settings: Settings) -> str:
    """The command that makes the same file, for a POSIX shell."""
    source, target = (f"./{n}" if n.startswith("-") else n for n in (image.name, clean_name(image)))
    options = [word for name, v in _not_default(settings).items() for word in (f"--{name}", str(v))]
    return shlex.join(["denoise-lab", "run", source, "-o", target, *options])


def _not_default(settings: Settings) -> dict[str, object]:
    usual = Settings()._asdict()
    return {name: value for name, value in settings._asdict().items() if value != usual[name]}


def _rounded(value: float, figures: int = 3) -> str:
    return f"{float(f'{value:.{figures}g}'):g}"


def _value(sample: np.generic) -> str:
    return f"{sample:.5g}" if sample.dtype.kind == "f" else str(int(sample.item()))
