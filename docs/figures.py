"""Write measured figures into the README and the manual, where they stand.

    python docs/figures.py                # from the results that ship
    python docs/figures.py results        # and from results/STUDY/results.json, for the others
    python docs/figures.py front growth   # run these benchmarks; "speed" runs races too

Each function yields passages, as a format string and its numbers. A passage is found by its words.
The sentences around it draw conclusions, so read them again when a figure has moved.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd

import denoise_lib as dl
from denoise_lib.bench.results import SHIPPED, read_results
from denoise_lib.bench.speed.scaling import Case, measure
from denoise_lib.bench.speed.suite import BENCHMARKS
from denoise_lib.bench.studies._series import ALONE
from denoise_lib.bench.studies.ensemble_paper import BLIND
from denoise_lib.noise.models import PAPER_KINDS
from denoise_lib.training import read_tuned_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "docs/results.md", ROOT / "docs/benchmarks.md"]
NUMBER = r"(?:[-+]?\d+(?:\.\d+)?|TBD)"
"""In a new row, write TBD for each figure. The tests fail while one is left."""

Cases = pd.DataFrame
Passages = Iterator[tuple[Any, ...]]


def rows(cases: Cases, **labels: Any) -> Cases:
    for column, value in labels.items():
        cases = cases[cases[column] == value]
    if cases.empty:
        raise LookupError(f"No case has {labels}.")
    return cases


def mean(cases: Cases, method: str = "auto", metric: str = "psnr", **labels: Any) -> float:
    return rows(cases, method=method, **labels)[metric].mean(skipna=False)


def means(cases: Cases, by: str | list[str], metric: str = "psnr", **labels: Any) -> pd.DataFrame:
    """A column for each method."""
    return rows(cases, **labels).pivot_table(metric, by, "method", sort=False)


def lead(table: pd.DataFrame) -> pd.Series:
    """Of ``impulse`` over the best filter that is not ours."""
    return table.impulse - table.drop(columns=["impulse", "auto"]).max(axis=1)


def with_blur(cases: Cases) -> tuple[float, float, float]:
    ours = mean(cases)
    return mean(cases, "noisy"), ours, ours - mean(cases, metric="over_best_blur")


def grain_fmd(cases: Cases) -> Passages:
    noisy, ours, blur = with_blur(cases)
    frames = rows(cases, method="auto")
    fields = frames.groupby(frames.image.str[:-2]).over_best_blur.mean()
    yield "never trained on | {:.2f} | **{:.2f}** |", noisy, ours
    yield "2019) | {:.2f} | {:.2f} | Best blur {:.2f};", noisy, ours, blur
    yield "no frame's mean moves by more than {:.2f}%", frames.light_change.max() + 0.005
    yield "{} of the 12 fields beat their best blur", (fields > 0).sum()
    yield "the least margin is {:+.2f}", fields.min()


def grain_sidd(cases: Cases) -> Passages:
    yield "SIDD crops) | {:.2f} | **{:.2f}** | The best Gaussian blur {:.2f}", *with_blur(cases)
    yield "crops of SIDD | {:.2f} | {:.2f} | Best blur {:.2f}", *with_blur(cases)


def grain_camera(cases: Cases) -> Passages:
    yield "of PolyU) | {:.2f} | **{:.2f}** |", mean(cases, "noisy"), mean(cases)
    yield "Sony crops | {:.2f} | {:.2f} |", mean(cases, "noisy"), mean(cases)


def grain_grey(cases: Cases) -> Passages:
    table = means(cases, "level")
    yield "50, `best` | {:.2f} / {:.2f} / {:.2f}", *table["gaussian, best"][[15, 25, 50]]
    quicker = table.loc[25, ["gaussian, normal", "gaussian, fast"]]
    yield "σ = 25, `normal` / `fast` | {:.2f} / {:.2f}", *quicker


def grain_colour(cases: Cases) -> Passages:
    table = means(cases, "part")
    efforts = table.loc["CBSD68", ["gaussian, best", "gaussian, normal", "gaussian, fast"]]
    yield "`best` / `normal` / `fast` | {:.2f} / {:.2f} / {:.2f}", *efforts
    yield "σ = 25 | {:.2f} | bm3d {:.2f}", *table.loc["McMaster", ["gaussian, normal", "bm3d"]]


def grain_blind(cases: Cases) -> Passages:
    table = means(cases, "level", part="Grey").sort_index()
    yield "σ = 5 / 15 / 50 | {:.2f} / {:.2f} / {:.2f}", *table.auto
    yield "Ours, given σ: {:.2f} / {:.2f} / {:.2f}", *table["gaussian, normal"]


def grain_photons(cases: Cases) -> Passages:
    table = means(cases, "level").sort_index()
    yield "1,000 photons | {:.2f} / {:.2f} / {:.2f}", *table.auto
    yield "given the noise: {:.2f} / {:.2f} / {:.2f}", *table["Anscombe + bm3d"]


def grain_mixed(cases: Cases) -> Passages:
    both = mean(cases, level=0.1), mean(cases, level=15)
    yield "10% impulses | {:.2f} | Ours, without the impulses: {:.2f}", *both


def grain_clean(cases: Cases) -> Passages:
    photos, drawn = (rows(cases, part=part).rms_change for part in ("Photographs", "Graphics"))
    visible = (photos > 255 / 10 ** (42 / 20)).sum()
    yield "textures | {} unchanged; {} under 42 dB", (photos == 0).sum(), visible
    yield "the worst changes by {:.1f} grey levels", photos.max()
    yield "text and graphics | {} unchanged", (drawn == 0).sum()


def series_video(cases: Cases) -> Passages:
    table = means(cases, "part", "plane_psnr")
    works = {"Grey": "grey, σ = 25", "Colour": "in colour", "MRI": "σ = 15"}
    for part, words in works.items():
        yield f"{words} |" + " {:.2f} |" * 2, *table.loc[part, [ALONE.label, "auto"]]
    yield "on noisy video {:.1f} dB, against bm4d's {:.1f}", *table.loc["Grey", ["auto", "bm4d"]]
    yield "on Vid4 {:.2f}, and on the MRI {:.2f}", *table.bm4d[["Grey", "MRI"]]
    yield "the least gain of any plane is {:+.2f}", rows(cases, method="auto").least_gain.min()


def series_fmd(cases: Cases) -> Passages:
    both = [mean(cases, method, "scaled_psnr") for method in (ALONE.label, "auto")]
    yield "the truth's mean | {:.2f} | {:.2f} |", *both


def series_calcium(cases: Cases) -> Passages:
    table = means(cases, "image", "over_best_blur")
    yield "3-D blur | {:+.2f} / {:+.2f} | {:+.2f} / {:+.2f} |", *table[ALONE.label], *table.auto
    scanned = means(cases, "image", "over_blur_on_scanned_lines")
    yield "on its other rows we lead by {:+.2f}", scanned.auto.iloc[1]


def series_events(cases: Cases) -> Passages:
    yield "keep {:.0f}% of their height", cases.flash_height.min()
    yield "{:.1f}% leaks into the next frame", cases.flash_leak.max()
    yield "Transients keep {:.1f}%", cases.transient_height.min()
    yield "noise keep {:.1f}% of their light", cases.star_light.min()


def series_adapt(cases: Cases) -> Passages:
    gains = cases.over_shipped
    yield "fourth by {:+.2f} on average, and by {:+.2f} at worst", gains.mean(), gains.min()


def tracks(cases: Cases) -> Passages:
    for part, words in {"Real hits": "among stars", "Simulated tracks": "30 pixels long"}.items():
        shares = [
            mean(cases, method, f"{name}_percent", part=part)
            for method in ("tracks", "astroscrappy")
            for name in ("mended", "false")
        ]
        yield words + " | {:.1f}% mended, {:.1f}% false | astroscrappy {:.1f}%, {:.1f}%", *shares
    clean = rows(cases, part="Clean pictures").named_percent
    yield "{:.1f}% of the untouched stars", rows(cases, method="tracks").stars_kept_percent.mean()
    yield "Tracks are named in {} of {}", (clean > 0).sum(), len(clean)


def stripes(cases: Cases) -> Passages:
    scores = means(cases, "part", part="Column offsets").iloc[0]
    both = scores["auto, also stripes"], scores.filter(like="algotom").max()
    yield '`also="stripes"` | {:.2f} | algotom\'s best {:.2f}', *both
    yield "`stripes` does, which scores {:.2f}", scores["stripes"]


def stripes_clean(cases: Cases) -> Passages:
    yield "Stripes are named in {} of {}", (cases.named_percent > 0).sum(), len(cases)


def scratches(cases: Cases) -> Passages:
    both = (mean(cases, method, "psnr_inside") for method in ("defect map", "biharmonic"))
    yield "{:.2f} | scikit-image's biharmonic inpainting {:.2f}", *both


def impulse_paper(cases: Cases) -> Passages:
    methods = "impulse", "idcnn", "gp", "gsapa", "fmpgf", "vmf", "dbain", "nafsm"
    yield "| Measured |" + " {:.2f} |" * len(methods), *(mean(cases, name) for name in methods)
    yield "scores {:.1f} dB, against {:.1f}", mean(cases, "impulse"), mean(cases, "gp")


def impulse_repair(cases: Cases) -> Passages:
    table = means(cases, "dataset", part="Twelve cells").sort_index()
    yield "on McMaster-odd | {:.2f}; {:.2f}", *table.impulse
    yield "the true mask: {:.2f}; {:.2f}", *table["idcnn ceiling"]


def impulse_dense(cases: Cases) -> Passages:
    table = means(cases, "noise", level=0.6).loc[list(PAPER_KINDS)]
    yield "Density 0.6 | {:.1f} / {:.1f} / {:.1f}", *table.impulse
    yield "The best: {:.1f} / {:.1f} / {:.1f} less", *lead(table)


def impulse_kinds(cases: Cases) -> Passages:
    grey = means(cases, "noise", part="Grey pictures")
    jpeg = means(cases, "noise", part="Then JPEG").filter(like="90", axis=0)
    yield "Grey pictures, density 0.1 | {:.1f} / {:.1f}", *grey.impulse
    yield "JPEG 90, by `auto` | {:.1f} / {:.1f} / {:.1f}", *jpeg.auto
    yield "`vmf`: {:.1f} to {:.1f} less", *(jpeg.auto - jpeg.vmf).agg(["min", "max"])


def impulse_harm(cases: Cases) -> Passages:
    gains = lead(means(cases, ["image", "noise"], "capped_psnr", part="Graphics with impulses"))
    clean = cases[cases.part.str.startswith("Clean")].capped_psnr
    yield "Best in {} of {} cases | The best: {:.1f}", (gains > 0).sum(), len(gains), gains.mean()
    yield "by `impulse` | {} of {} unchanged", (clean == 99).sum(), len(clean)


def impulse_hot_pixels(cases: Cases) -> Passages:
    shares = (mean(cases, "impulse", f"{name}_percent") for name in ("repaired", "others_changed"))
    yield "{:.1f}% repaired; {:.4f}% of others changed", *shares


def impulse_density(cases: Cases) -> Passages:
    ratios = rows(cases, part="Impulses").reported_over_true
    yield "Within a tenth in {} of {} cases", ratios.between(0.9, 1.1).sum(), len(ratios)


def evolved_trees(cases: Cases) -> Passages:
    both = mean(cases, "paper"), mean(cases, "likelihood")
    yield "`paper` tree scores {:.2f} and the `likelihood` tree {:.2f}", *both


def ensemble_paper(cases: Cases) -> Passages:
    six, eighty = (means(cases, "level", part=part) for part in ("Table 1", "Fig. 7"))
    for sigma in (10, 20, 50, 100):
        yield f"| {sigma} |" + " {:.2f} |" * 3, *six.loc[sigma, ["nlm", "foe", "ensemble"]]
    yield "gains {:.2f} to {:.2f} over FoE", *(eighty.ensemble - eighty.foe).agg(["min", "max"])
    yield "loses {:.2f} to {:.2f}", *(eighty.foe - eighty.average).agg(["min", "max"])
    if "Set12" in set(cases.part):
        scores = means(cases, "level", part="Set12").loc[25, ["foe", "ensemble", BLIND]]
        yield "FoE scores {:.2f}, the learned σ_NL {:.2f} and the blind one {:.2f}", *scores


def tuning() -> Passages:
    yield "gains {:+.2f} (95% interval {:+.2f} to {:+.2f})", *read_tuned_settings().gain


def front(scale: float) -> Passages:
    table = BENCHMARKS["front"](scale).set_index(["filter", "noise"])
    table = table.rename(columns={"one thread (s)": "time"})[["PSNR", "time"]]
    names = {f"ours, {effort}": f"`gaussian`, `{effort}`" for effort in ("best", "normal", "fast")}
    for name in (*names, "bm3d", "scikit-image, NLM", "OpenCV, bilateral"):
        grey, colour = table.loc[name].iloc[:2].to_numpy()
        yield f"| {names.get(name, name)} |" + " {:.2f} | {:.3g} |" * 2, *grey, *colour
    theirs, ours = (table.time[name].iloc[0] for name in ("bm3d", "ours, normal"))
    yield "{:.0f} times as fast as bm3d", theirs / ours


def races(scale: float) -> Passages:
    def race(name: str, row: int) -> pd.Series:
        return BENCHMARKS[name](scale).iloc[row][["ours (s)", "theirs ÷ ours"]]

    nlm = BENCHMARKS["nlm"](scale)
    ratios = nlm["theirs ÷ ours"][:2]
    yield "| {:.2g} | scikit-image; OpenCV | {:.1f}; {:.1f}", nlm["ours (s)"][0], *ratios
    yield "| {:.2g} | SciPy's 3×3 median | {:.1f}", *race("impulse", 1)
    yield "| {:.1f} | `deap.gp.compile` | {:.1f}", *race("evolution", 0)
    yield "| {:.1f} | scikit-image's `estimate_sigma` and NLM | {:.1f}", *race("photograph", 0)
    yield "| {:.1f} | One thread | {:.1f}", *race("cores", 0)
    yield "| {:.1f} | A scikit-image script | {:.1f}", *race("start", 1)
    shares = BENCHMARKS["peak"](scale)["share (%)"]
    yield "experts reach {:.0f}% to {:.0f}%", *sorted(shares[1:3])
    yield "non-local means {:.0f}% and the impulse repair {:.0f}%", *shares[3:5]


def growth(scale: float) -> Passages:
    works = {"megapixels": "of 3 megapixels", "planes": "of 512×512", "files": "small photos"}
    list(measure([Case("files", 1), Case("planes", 3)], []))  # compiles the kernels
    for kind, words in works.items():
        usual, large = measure([Case(kind, scale * amount) for amount in (3, 30)], [])
        yield f"{words} |" + " {:.1f} s, {:.0f} MB |" * 2, *usual[1:], *large[1:]


STUDIES = [
    *(grain_fmd, grain_sidd, grain_camera, grain_grey, grain_colour, grain_blind, grain_photons),
    *(grain_mixed, grain_clean, impulse_paper, impulse_repair, impulse_dense, impulse_kinds),
    *(series_video, series_fmd, series_calcium, series_events, series_adapt),
    *(tracks, stripes, stripes_clean, scratches),
    *(impulse_harm, impulse_hot_pixels, impulse_density, evolved_trees, ensemble_paper),
]
SPEEDS = [front, races, growth]


def of_studies(folders: list[str]) -> Passages:
    """Those of each study that ships, or has its results in one of the folders."""
    yield from tuning()
    for passages in STUDIES:
        name = passages.__name__.replace("_", "-")
        own = [path for each in folders if (path := Path(each, name, "results.json")).exists()]
        if (SHIPPED / f"{name}.json").exists():
            yield from passages(dl.shipped_results(name).cases)
        elif own:
            yield from passages(read_results(own[0]).cases)
        else:
            sys.stderr.write(f"Left as it is, for want of results: {name}\n")


def renewed(passages: Passages) -> dict[Path, str]:
    """The text of each page, with these numbers in it."""
    texts = {page: page.read_text(encoding="utf-8") for page in PAGES}
    for words, *numbers in passages:
        place = re.compile(NUMBER.join(map(re.escape, re.split(r"\{.*?\}", words))))
        counts = [len(place.findall(text)) for text in texts.values()]
        if max(counts) != 1 or pd.isna(numbers).any():
            raise LookupError(f"{words!r} stands {counts} times, and its numbers are {numbers}.")
        texts = {page: place.sub(words.format(*numbers), text) for page, text in texts.items()}
    return texts


if __name__ == "__main__":
    asked = sys.argv[1:]
    timed = [each(1.0) for each in SPEEDS if {each.__name__, "speed"} & set(asked)]
    for passages in timed or [of_studies(asked)]:
        for page, text in renewed(passages).items():
            page.write_text(text, encoding="utf-8")
