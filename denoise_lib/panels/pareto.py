"""The Pareto dashboard: every filter as a point in the space of the three noise models."""

from functools import partial
from itertools import chain, count
from pathlib import Path

import ipywidgets as widgets
import pandas as pd

from denoise_lib.bench.entries import NOISY
from denoise_lib.bench.export import digits, to_csv, to_latex
from denoise_lib.bench.pareto import AXES, Front, densities, filters, pareto_front
from denoise_lib.bench.published import published_quality
from denoise_lib.bench.results import shipped_results
from denoise_lib.bench.scores_file import read_scores
from denoise_lib.core.errors import FileError
from denoise_lib.core.progress import Progress
from denoise_lib.metrics.quality import METRICS
from denoise_lib.panels.layout import Html, Panel, bar, group, stack
from denoise_lib.panels.plot import Plot
from denoise_lib.panels.transfer import Download, Upload
from denoise_lib.pipeline.catalogue import METHODS
from denoise_lib.views import html
from denoise_lib.views.pareto import front_figure, front_table
from denoise_lib.views.scores import method_colours

MAX_FILTERS = 100
MEASURED, PUBLISHED = "Measured", "Published"
EXPLANATION = (
    "A filter is on the front if no other is at least as good under all three noise models. The "
    "equilibrium joins the best score under each, and the distance to it is in the metric's units. "
    "One marked “told” was given the true noise, which a user would not know: it does not compete."
)


class ParetoPanel(Panel):
    """``front`` is what it shows: the ``pareto_front`` of the ticked filters."""

    def __init__(self) -> None:
        super().__init__()
        results = shipped_results("impulse-paper")
        pictures = " and ".join(results.record.parts[0].images)
        self._sources = {
            MEASURED: (results.summary, f"Measured by us, on {pictures}."),
            PUBLISHED: (published_quality(), "Published in the paper, for its own 30 pictures."),
        }
        self._notes = results.record.notes
        self._added: dict[str, pd.DataFrame] = {}
        self._as_read: dict[str, pd.DataFrame] = {}
        self._paused = False
        self.front: Front | None = None

        self.source = widgets.ToggleButtons(options=list(self._sources))
        self.metric = widgets.ToggleButtons(options=[(name.upper(), name) for name in METRICS])
        self.density = widgets.SelectionSlider(options=[("0.1", 0.1)], description="Density")
        self.ticks: dict[str, widgets.Checkbox] = {}
        self._tick_list = widgets.GridBox(layout={"grid_template_columns": "50% 50%"})
        self.upload = Upload(self.worker, "Add your results", _read, self._add, ".json,.csv,.tsv")
        self.csv = Download(self.worker, "CSV", partial(self._export, "csv"))
        self.latex = Download(self.worker, "LaTeX", partial(self._export, "tex"))
        self.plot, self.table = Plot(), Html()
        self._file_list = stack()
        self.removers: dict[str, widgets.Button] = {}
        formats = "A results.json from denoise-lab bench, or CSV with method, noise, level, psnr…"
        self.arrange(
            main=[self.plot, self.table],
            side=[
                group("Scores", self.source, self.metric, self.density),
                group("Filters", self._tick_list),
                group("Yours", self._file_list, self.upload, Html(html.text(formats, muted=True))),
                group("Save the table", bar(self.csv, self.latex)),
            ],
        )
        for control in (self.source, self.metric, self.density):
            control.observe(self.worker.guard(self._refresh), "value")
        self._refresh()

    def _add(self, file: tuple[str, pd.DataFrame]) -> None:
        """Show a file's filters beside the others. A name that is taken gains the file's."""
        name, scores = file
        if any(scores.equals(earlier) for earlier in self._as_read.values()):  # added already
            return
        names = chain([name], (f"{name} {number}" for number in count(2)))
        name = next(free for free in names if free not in self._added)
        self._as_read[name] = scores
        others = [*(table for table, _ in self._sources.values()), *self._added.values()]
        taken = {method for table in others for method in table.method}
        while (clash := scores.method.isin(taken - {NOISY})).any():
            scores = scores.assign(method=scores.method.mask(clash, scores.method + f" ({name})"))
        self._added[name] = scores
        self.removers[name] = widgets.Button(description=f"Remove {name}")
        self.removers[name].on_click(self.worker.guard(lambda _: self._remove(name)))
        self._list_files()

    def _remove(self, name: str) -> None:
        self._added.pop(name, None)
        self._as_read.pop(name, None)
        self.removers.pop(name, None)
        self._list_files()

    def _list_files(self) -> None:
        self._file_list.children = list(self.removers.values())
        self._refresh()

    def _refresh(self, _: object = None) -> None:
        if self._paused:
            return
        metric, (base, _) = self.metric.value, self._sources[self.source.value]
        scores = pd.concat([base, *self._added.values()], ignore_index=True)
        offered = filters(scores, metric)
        self._offer(offered, densities(scores, metric))
        ticked = scores[scores.method.isin([name for name in offered if self.ticks[name].value])]
        fronts = {p: pareto_front(ticked, metric, p) for p in densities(ticked, metric)}
        self.front = front = fronts.get(self.density.value)
        self.csv.disabled = self.latex.disabled = front is None
        self.plot.layout.visibility = "visible" if front else "hidden"
        if front is None:
            self.table.show("Tick a filter that has scores at this density and was told nothing.")
            return
        self.plot.show(front_figure(front, list(fronts.values()), method_colours(offered)))
        self._explain(front, filters(scores[scores.level == front.density], metric))

    def _explain(self, front: Front, placed: list[str]) -> None:
        """Show the table, with where its figures come from."""
        metric, (_, origin) = front.metric, self._sources[self.source.value]
        table = front_table(front).set_index("filter")
        table.insert(0, "what it is", [_meaning(name) for name in table.index])
        notes = self._notes if self.source.value == MEASURED else {}
        remarks = [f"{name}: {note}" for name, note in notes.items() if name in table.index]
        if self._added:
            origin += f" With yours from {', '.join(self._added)}: fair only on the same pictures."
        yours = {method for added in self._added.values() for method in added.method}
        if absent := sorted(yours - {*placed, NOISY}):
            origin += f" Not shown, for want of all three scores here: {', '.join(absent)}."
        best = ", ".join(f"{score:.{digits(metric)}f}" for score in front.equilibrium)
        self.table.show(
            origin,
            html.table(table, digits(metric), front.points.index[front.points.on_front]),
            f"Equilibrium: {best}.",
            *(html.text(remark, muted=True) for remark in (EXPLANATION, *remarks)),
        )

    def _offer(self, names: list[str], levels: list[float]) -> None:
        """Fit the controls to the scores, keeping what the user chose."""
        for name in names:
            if name not in self.ticks:
                tick = widgets.Checkbox(
                    True, description=name, tooltip=_meaning(name), indent=False
                )
                tick.observe(self.worker.guard(self._refresh), "value")
                self.ticks[name] = tick
        self._tick_list.children = [self.ticks[name] for name in names]
        if levels != [level for _, level in self.density.options]:
            chosen, self._paused = self.density.value, True
            self.density.options = [(f"{level:g}", level) for level in levels]
            self.density.value = min(levels, key=lambda level: abs(level - chosen))
            self._paused = False

    def _export(self, suffix: str, _: Progress) -> tuple[str, bytes]:
        assert self.front, "the buttons are disabled without one"
        front, source = self.front, self.source.value.lower()
        name, table = (
            f"pareto-{source}-{front.metric}-{front.density:g}.{suffix}",
            front_table(front),
        )
        if suffix == "csv":
            table = table.assign(metric=front.metric, density=front.density)
            return name, to_csv(table).encode("utf-8-sig")
        return name, to_latex(table, digits(front.metric)).encode()


def _meaning(name: str) -> str:
    return METHODS[name].summary if name in METHODS else ""


def _read(path: Path) -> tuple[str, pd.DataFrame]:
    scores = read_scores(path)
    if scores.method.nunique() > MAX_FILTERS:
        raise FileError(f"{path} has over {MAX_FILTERS} filters, more than a plot can show.")
    if not any(filters(scores, metric) for metric in METRICS):
        raise FileError(
            f"{path} has no filter with a score under each of {', '.join(AXES)} noise at one "
            "density, and a point needs all three. The study impulse-paper measures them."
        )
    return path.name, scores
