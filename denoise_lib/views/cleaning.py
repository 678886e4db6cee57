"""What the Denoise dashboard shows of an open image: pictures, words and code."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath

import numpy as np
from markupsafe import Markup

from denoise_lib.core.arrays import Image
from denoise_lib.core.errors import FileError
from denoise_lib.core.picture import Region
from denoise_lib.damage.kind import Repaired
from denoise_lib.diagnosis.value import Noise
from denoise_lib.files.formats.ome_zarr import OME_ZARR
from denoise_lib.files.images import check_writable
from denoise_lib.files.recognition import BY_SUFFIX, CONVERTED, FORMATS, output_name, suffix_of
from denoise_lib.pipeline.batch.file_job import as_written
from denoise_lib.pipeline.catalogue import METHODS
from denoise_lib.pipeline.channel import Channel
from denoise_lib.pipeline.defects import HOW
from denoise_lib.pipeline.explanation import explain_pixel
from denoise_lib.pipeline.frames import changed_samples
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.viewer.preview import Box, OpenImage, Preview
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
        drawn = {label: lambda r: mask_picture(changed_samples(before[r], after(r)))}
    else:
        drawn = {
            "Before": lambda region: to_display(before[region], limits),
            "After": lambda region: to_display(after(region), limits),
        }
    return {label: Lazy(before.shape, compute) for label, compute in drawn.items()}


def file_card(image: OpenImage, limits: Limits) -> Markup:
    """The file's name and form, and how its values are shown if that is not evident."""
    facts = [image.whole_file.summary]
    if image.is_on_disk:
        facts += filter(None, [image.whole_file.name, "previewed from the disk"])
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
    doubt = "" if cleaned.checks.passed else ". See the checks"
    share = _rounded(100 * cleaned.changed)
    return f"{where}: {share}% of the values changed, by {_rounded(cleaned.removed)} (RMS){doubt}"


def checks_found(cleaned: Preview) -> Markup:
    """What the run verified, as a warning if a check failed."""
    checks = cleaned.checks
    return html.render("checks.html", findings=checks.findings, passed=checks.passed)


def diagnosis(noise: Noise) -> Markup:
    """The summary, with the reasons folded under it."""
    return html.render("diagnosis.html", summary=noise.summary, reasons=noise.reasons)


def pixel_card(cleaned: Preview, row: int, column: int, limits: Limits) -> Markup:
    """One pixel: its values before and after all the steps, and why they differ or do not."""
    card, image = html.heading(f"Row {row}, column {column}"), cleaned.source
    box = Box(row, column, row + 1, column + 1)
    if not cleaned.box.covers(box):
        return card + html.text("This pixel is outside the preview.")
    top, left, _, _ = image.stored_box(box)
    period = 2 if image.job.source.mosaic else 1
    site, place = top % period * period + left % period, (top // period, left // period)
    picture, treatment = image.job.pictures[site].picture, cleaned.plan.treatments[site]
    after = cleaned.after(box.region).ravel()[: picture.values.shape[-1]]
    repaired = cleaned.plan.suited[site][0]
    lines = repaired.reason(*place) if isinstance(repaired, Repaired) else None
    card += html.text(lines) if lines else ""
    before = repaired.values[place].astype(np.float64)
    if picture.valid is not None and not picture.valid[place].any():
        why = "This pixel holds no data, or is to be left alone. It was neither used nor changed."
    elif treatment.defects is not None and treatment.defects[place].any():
        known = "marked as damaged" if cleaned.settings.defects else "bad in every frame"
        why = f"This pixel is {known}, and was mended from the good ones around it. {HOW}"
    elif METHODS[cleaned.settings.method].removes == "lines" or (lines and (before == after).all()):
        why = "" if lines else "No damage was found here, so this pixel stays as it is."
    elif cleaned.repairs_impulses and not lines:
        story = explain_pixel(image.job, top, left, cleaned.settings.strength)
        final = None if np.array_equal(story.repaired, after, equal_nan=True) else after
        return card + pixel_story(story, limits, image.file.orientation, final)
    else:
        why = _why_moved(cleaned, image.job.channels[site], before, after)
        if (bad := image.job.channels[site].defects) is not None and bad[place].any():
            why += " It is bad in every frame, which the methods auto and impulse mend."
    return card + (html.text(why) if why else "") + _before_and_after(cleaned, box.region)


def _why_moved(cleaned: Preview, channel: Channel, before: Image, after: Image) -> str:
    """For a pixel that our impulse repair had no part in."""
    if not cleaned.steps:
        return "Nothing was done to the picture, so this pixel stays as it is."
    change = np.nan_to_num(after - before)
    largest = int(np.abs(change).argmax())
    method, stated = METHODS[cleaned.settings.method], cleaned.settings.sigma
    if not change[largest]:
        return "The steps arrived at the value that this pixel had."
    moved = f"moved it by {'up to ' * (len(change) > 1)}{_rounded(abs(change[largest]))}"
    if not method.removes_grain or not (stated or channel.grain.models):
        return f"{cleaned.steps[-1].title} {moved}. {cleaned.steps[-1].explanation}"
    scale, models = channel.scale, channel.grain.models
    level = np.array([(after[largest] - scale.low) / scale.unit])
    sigma = stated or scale.unit * max(m.curve.variance(level)[0] for m in models) ** 0.5
    return (
        f"Grain removal {moved}, to what the pixel and its surroundings together suggest. At this "
        f"brightness the noise has a standard deviation of {_rounded(sigma, 2)}."
    )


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


def formats(image: OpenImage, settings: Recipe) -> dict[str, str]:
    """The formats that can hold the result, each with the name to save it under. Its own leads."""
    file, stem = as_written(image.whole_file, settings), plain_stem(image)
    if image.is_on_disk and file.format == OME_ZARR.name:  # only then does it go by regions
        return {OME_ZARR.name: f"{stem}-clean.ome.zarr"}
    own = output_name(file, f"{stem}-clean{PurePath(image.name).name.removeprefix(stem)}")
    names = {BY_SUFFIX[suffix_of(own)].name: own}
    for format in FORMATS.values():
        if format is not OME_ZARR or image.is_on_disk:  # a folder, which no browser can download
            names.setdefault(format.name, f"{stem}-clean{format.suffixes[0]}")
    able = {}
    for kind, name in names.items():
        with suppress(FileError):
            check_writable(file, name)
            able[kind] = name
    return able


def plain_stem(image: OpenImage) -> str:
    """The file's name without its suffix, of which the ``.ome`` in ``.ome.tif`` is a part."""
    stem = PurePath(PurePath(image.name).stem)
    return stem.stem if stem.suffix.lower() in (".ome", ".nii") else stem.name


def python_line(image: OpenImage, settings: Recipe, target: str) -> str:
    """The calls that make the same file. Only a batch sees to a file's series, tags and history."""
    file = image.whole_file
    has_history = file.format == "FITS" or target.endswith((CONVERTED, *FORMATS["FITS"].suffixes))
    is_plain = not (has_history or getattr(file.storage, "ome_header", None) or file.others)
    is_plain &= file.nodata is None and not (file.mosaic or settings.dtype or settings.gain)
    named = settings.chosen | {name: path.name for name, path in settings.files.items()}
    chosen = [f"{name}={value!r}" for name, value in named.items()]
    if settings.files or image.is_on_disk or not is_plain:
        return (
            "from denoise_lib.pipeline.batch import Batch, Recipe\n"
            f"list(Batch([{image.name!r}], {target!r}, Recipe({', '.join(chosen)})).run())"
        )
    arguments = ", ".join(["file.pixels", "axes=file.axes", *chosen])
    return (
        f"import denoise_lib as dl; file = dl.read_image({image.name!r})\n"
        f"dl.write_image({target!r}, file.with_pixels(dl.denoise({arguments})))"
    )


def command_line(image: OpenImage, settings: Recipe, target: str) -> str:
    """The command that makes the same file, for a POSIX shell."""
    source, target = (
        f"./{name}" if name.startswith("-") else name for name in (image.name, target)
    )
    options = settings.beside_its_files.options()
    return shlex.join(["denoise-lab", "run", source, "-o", target, *options])


def _rounded(value: float, figures: int = 3) -> str:
    return f"{float(f'{value:.{figures}g}'):g}"


def _value(sample: np.generic) -> str:
    return f"{sample:.5g}" if sample.dtype.kind == "f" else str(int(sample.item()))
