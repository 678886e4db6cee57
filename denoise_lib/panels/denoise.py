"""The Denoise dashboard: a file goes in, and comes back clean with an account of what was done."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import ipywidgets as widgets

from denoise_lib.core.errors import InputError
from denoise_lib.damage.kinds import KINDS
from denoise_lib.files.images import encode_image, read_image, write_image
from denoise_lib.panels.brush import Brush
from denoise_lib.panels.examples import EXAMPLES, open_example
from denoise_lib.panels.layout import Code, Html, Panel, bar, group, stack
from denoise_lib.panels.noise import NoiseBox
from denoise_lib.panels.path_box import PathBox
from denoise_lib.panels.series import AdaptBox, HistoryBox, Player, has_planes
from denoise_lib.panels.settings import StatedSettings
from denoise_lib.panels.stack_controls import Contrast, PlaneSliders
from denoise_lib.panels.transfer import Download, Scratch, Upload
from denoise_lib.panels.viewer import Viewer
from denoise_lib.panels.worker import Task
from denoise_lib.panels.workings import WorkingsBox
from denoise_lib.pipeline.catalogue import METHODS, available_methods
from denoise_lib.pipeline.planner import uses_neighbours
from denoise_lib.pipeline.recipe import Recipe
from denoise_lib.pipeline.settings import EFFORTS, MAX_STRENGTH, SETTINGS
from denoise_lib.pipeline.viewer.opening import open_for_viewing
from denoise_lib.pipeline.viewer.planes import OpenPlane, open_file
from denoise_lib.pipeline.viewer.preview import Box, OpenImage, Preview
from denoise_lib.views import cleaning, html
from denoise_lib.views.pictures import Limits

FAMILY_NOTES = {"ours": "", "paper": " (from the papers)", "comparison": " (for comparison)"}
NOISE, WORK = "The noise", "The work"
STATED = ("sigma", "gain", "offset", "read_noise", "nodata", "data_range")
TOO_LARGE = "This file is too large to download. The Command below the picture cleans all of it."


class DenoisePanel(Panel):
    """Opens on the file at ``path``, or else on an example."""

    image: OpenImage
    cleaned: Preview
    """What is on show: all of the image, or a preview of a part."""

    def __init__(self, path: str | Path | None = None) -> None:
        super().__init__()
        self._promised: object = None
        self._make_controls()
        self._make_displays()
        self._lay_out()
        if path is None:
            self._open(open_example(self.example.value))
        else:
            self._open_own(self._read_in_place(Path(path), Path(path).name))
        self._wire()

    @property
    def settings(self) -> Recipe:
        """What the controls say."""
        strength = round(self.strength.value, 2) if METHODS[self.method.value].adjustable else 1.0
        known: dict[str, Any] = {**self.stated.values, **self.brush.maps}
        return Recipe(
            method=self.method.value,
            strength=strength,
            effort=self.effort.value,
            also=tuple(name for name, box in self.also.items() if box.value),
            dtype="float32" if self.as_float.value else None,
            across=None if self.together.value else "",
            model=self.adapt.model if uses_neighbours(self.method.value) else None,
            **known,
        )

    def _make_controls(self) -> None:
        methods = [(m.full_name + FAMILY_NOTES[m.family], m.name) for m in available_methods()]
        self.upload = Upload(
            self.worker, "Open an image, or drop it here", self._read, self._open_own
        )
        self.path = PathBox(self.worker, self._read_in_place, self._open_own)
        self.example = widgets.Dropdown(options=list(EXAMPLES.items()), description="Example")
        self.method = widgets.Dropdown(options=methods, value="auto", description="Method")
        self.strength = widgets.FloatSlider(1, max=MAX_STRENGTH, step=0.05, description="Strength")
        self.effort = widgets.Dropdown(options=EFFORTS, value="normal", description="Effort")
        self.also = {
            name: widgets.Checkbox(description=f"Also remove {name}", tooltip=kind.summary)
            for name, kind in KINDS.items()
        }
        self.together = widgets.Checkbox(True, description="Use the neighbouring planes")
        self.adapt = AdaptBox(self.worker, self._apply_settings)
        self.stated = StatedSettings(STATED)
        self.format = widgets.Dropdown(description="Save as")
        self.as_float = widgets.Checkbox(description="Float", tooltip=SETTINGS["dtype"].help)
        self.view = widgets.ToggleButtons(options=(*cleaning.VIEWS, NOISE, WORK))
        self.clean_all = widgets.Button(description="Clean the whole image")
        self.download = Download(self.worker, "Download the clean file", self._save, primary=True)
        self.download_map = Download(self.worker, "Download the impulse probabilities", self._map)
        self.download_recipe = Download(self.worker, "Save the settings as a recipe", self._recipe)
        self.download_defects = Download(self.worker, "Download the defect map", self._defects)
        self.download_noise = Download(self.worker, "Save the measured noise", self._noise)
        self.planes = PlaneSliders()
        self.player = Player(self.worker, self.planes)
        self.contrast = Contrast(self.worker.guard(self._apply_contrast))
        self.close_pixel = widgets.Button(description="Close")

    def _make_displays(self) -> None:
        self.viewer = Viewer(height="max(300px, 100vh - 242px)")
        self.viewer.hint = "Drag to pan · Click to inspect a pixel, then scroll to zoom"
        self.brush = Brush(self.worker, self.viewer)
        self.file_card, self.diagnosis, self.about_method = Html(), Html(), Html()
        self.steps, self.outcome, self.notes, self.pixel_story = Html(), Html(), Html(), Html()
        self.history = HistoryBox(self.worker)
        about_pixel = [self.pixel_story, self.history, self.close_pixel]
        self.pixel_card = widgets.VBox(about_pixel).add_class("dl-pixel")
        self.scene = widgets.VBox([self.viewer, self.pixel_card]).add_class("dl-scene")
        self.checks, self.noise, self.workings = Html(), NoiseBox(), WorkingsBox(self.worker)
        self.python, self.command = Code(label="Python"), Code(label="Command")

    def _lay_out(self) -> None:
        saving = widgets.HBox([self.format, self.as_float]).add_class("dl-picker")
        actions = stack(self.clean_all, saving, self.download, self.notes)
        extras = (
            self.brush,
            self.download_recipe,
            self.download_noise,
            self.download_map,
            self.download_defects,
        )
        self.hide_on_failure(self.scene, self.outcome, self.checks, self.steps, self.workings)
        self.arrange(
            side=[
                stack(self.upload.add_class("dl-drop"), self.path, self.example),
                self.file_card,
                group("Diagnosis", self.diagnosis).add_class("dl-diagnosis"),
                stack(
                    self.method,
                    self.about_method,
                    self.strength,
                    self.effort,
                    *self.also.values(),
                    self.together,
                    self.stated,
                ),
                actions.add_class("dl-actions"),
                self.adapt,
                group("Checks", self.checks),
                group("What was done", self.steps, *extras),
            ],
            main=[
                bar(self.view, self.outcome.add_class("dl-outcome")),
                bar(self.player, self.planes, self.contrast).add_class("dl-optional"),
                self.scene,
                self.noise,
                self.workings,
                stack(self.python, self.command),
            ],
        )

    def _wire(self) -> None:
        guard = self.worker.guard
        fields = (*self.stated.fields.values(), *self.also.values(), self.together)
        for control in (self.method, self.strength, self.effort, self.as_float, *fields):
            control.observe(guard(self._apply_settings), "value")
        self.brush.on_paint(self._apply_settings)
        self.format.observe(guard(self._choose_format), "value")
        self.example.observe(self._choose_example, "value")
        self.planes.observe(guard(self._choose_plane), "place")
        self.player.play.observe(guard(self._explain_pixel), "value")
        self.view.observe(guard(self._draw), "value")
        self.viewer.observe(guard(self._follow_view), "region")
        self.viewer.observe(guard(self._explain_pixel), "pixel")
        self.close_pixel.on_click(lambda _: self.viewer.set_trait("pixel", None))
        self.clean_all.on_click(guard(self._clean_all))

    def _choose_example(self, _: object) -> None:
        if name := self.example.value:
            self.worker.submit(lambda _: open_example(name), self._open, lane="example")

    @property
    def _unpainted(self) -> Recipe:
        """The settings that hold for the next file too."""
        return replace(self.settings, defects=None, ignore=None)

    def _read(self, path: Path) -> OpenImage:
        return open_file(path.name, read_image(path), self._unpainted)

    def _read_in_place(self, path: Path, name: str) -> OpenImage:
        return open_file(name, open_for_viewing(path), self._unpainted)

    def _open_own(self, image: OpenImage) -> None:
        self.worker.cancel("example")
        self.example.value = None
        self._open(image)

    def _open(self, image: OpenImage) -> None:
        for download in self._downloads:
            download.cancel()
        self.download.layout.display = "none" if image.is_on_disk else None
        self.format.options = ()
        self.player.stop()
        self.adapt.begin()
        self.planes.show(image)
        self.viewer.pixel = None
        self.brush.begin(image)
        self._present(image, zoom=0 if image.is_small else 1)

    def _choose_plane(self, _: object) -> None:
        image, place = self.image, self.planes.place
        if not (place and isinstance(image, OpenPlane)):
            return
        if not self.player.play.value:
            self.worker.submit(lambda _: image.at(place), self._open_plane, lane="plane")
            return
        settings, box = self.settings, self._wanted_box()
        self.worker.submit(
            lambda task: image.at(place).preview(settings, box, task), self._play, lane="plane"
        )

    def _play(self, cleaned: Preview) -> None:
        """A playing plane is shown only once it is clean, or the picture would flicker."""
        if cleaned.source.whole_file is self.image.whole_file:
            self._present(cleaned.source, ready=cleaned)
            self.player.go_on()

    def _open_plane(self, plane: OpenImage) -> None:
        if plane.whole_file is self.image.whole_file:
            self._present(plane)

    def _apply_contrast(self, limits: Limits) -> None:
        self._limits = limits
        self.file_card.show(cleaning.file_card(self.image, self._limits))
        self._draw()

    def _present(
        self, image: OpenImage, zoom: float | None = None, ready: Preview | None = None
    ) -> None:
        """Show a picture at once. Unless it is ``ready``, the cleaned one follows."""
        self.image, self.cleaned = image, image.untouched()
        self._limits = self.contrast.show(image)
        self.download_defects.layout.display = None if image.noise.bad_pixels else "none"
        self.player.show(image)
        self.file_card.show(cleaning.file_card(image, self._limits))
        self.diagnosis.show(cleaning.diagnosis(image.noise))
        if (
            ready
            and ready.settings == self.settings
            and image.stated == self.settings.of_the_picture
        ):
            self._asked = ready.box
            self._show(ready)
            return
        self._explain_pixel()
        self.steps.show()
        self.checks.show()
        self.outcome.show("Cleaning…")
        self._asked = image.box
        self._draw(zoom=zoom)
        self._apply_settings()

    def _apply_settings(self, _: object = None) -> None:
        method = METHODS[self.method.value]
        self.strength.disabled = not method.adjustable
        mixes = uses_neighbours(method.name)
        is_offered = (mixes and has_planes(self.image)) or not self.together.value
        self.together.layout.display = None if is_offered else "none"
        self.adapt.show(self.image, mixes)
        self.about_method.show(html.text(f"{method.summary}.", muted=True))
        self.notes.show(TOO_LARGE * self.image.is_on_disk)
        self.worker.cancel("whole")
        try:
            image, settings = self.image, self.settings
        except InputError as error:
            self.worker.fail(error)
            return
        self._offer_formats(settings)
        if settings.of_the_picture == image.stated:
            self._preview()
        else:
            self.worker.submit(lambda _: image.under(settings), self._open_plane)

    def _offer_formats(self, settings: Recipe) -> None:
        self._names, chosen = cleaning.formats(self.image, settings), self.format.value
        if tuple(self._names) != self.format.options:
            self.format.options = tuple(self._names)
            self.format.value = chosen if chosen in self._names else next(iter(self._names))
        self._choose_format()

    def _choose_format(self, _: object = None) -> None:
        if self.format.value:
            call = self.image, self.settings, self._names[self.format.value]
            self.python.value = cleaning.python_line(*call)
            self.command.value = cleaning.command_line(*call)
            if call[1:] != self._promised:
                self._promised = call[1:]
                for download in self._downloads:
                    download.renew()

    @property
    def _downloads(self) -> tuple[Download, ...]:
        """Those that take a while."""
        return self.download, self.download_map

    def _wanted_box(self) -> Box:
        region = self.viewer.region
        return self.image.preview_box(Box(*region[:4]) if region else self.image.box)

    def _follow_view(self, _: object) -> None:
        if not self._asked.covers(self._wanted_box()):
            self._preview()

    def _preview(self) -> None:
        image, settings, box = self.image, self.settings, self._wanted_box()
        self._asked = box
        self.worker.submit(lambda task: image.preview(settings, box, task), self._show)

    def _clean_all(self, _: object) -> None:
        image, settings = self.image, self.settings
        label = "Cleaning the whole image"
        self.worker.submit(
            lambda task: image.whole(settings, task), self._show, lane="whole", label=label
        )

    def _save(self, task: Task) -> tuple[str, bytes]:
        image, settings, name = self.image, self.settings, self._names[self.format.value]
        image = image if settings.of_the_picture == image.stated else image.under(settings)
        cleaned = image.whole(settings, task)
        with Scratch(name) as path:
            notes = write_image(path, image.cleaned_file(cleaned.settings, task))
            task.post(self._show_saved, cleaned, notes)
            return name, path.read_bytes()

    def _map(self, task: Task) -> tuple[str, bytes]:
        image = self.image
        series = image.place.series if isinstance(image, OpenPlane) else 0
        name = f"{cleaning.plain_stem(image)}{f'-series-{series}' * bool(series)}-probability.tif"
        return name, encode_image(image.probabilities(self.settings.strength, task), name)

    def _recipe(self, _: Task) -> tuple[str, bytes]:
        return "recipe.toml", self.settings.beside_its_files.to_toml().encode()

    def _noise(self, _: Task) -> tuple[str, bytes]:
        with Scratch(f"{cleaning.plain_stem(self.image)}-noise.json") as path:
            self.image.series_job.noise.save(path)
            return path.name, path.read_bytes()

    def _defects(self, _: Task) -> tuple[str, bytes]:
        image = self.image
        assert isinstance(image, OpenPlane)
        name = f"{cleaning.plain_stem(image)}-defects.tif"
        return name, encode_image(image.defect_map(), name)

    def _show_saved(self, cleaned: Preview, notes: list[str]) -> None:
        if cleaned.settings == self.settings:
            self._show(cleaned)
        self.notes.show(*(html.text(note, muted=True) for note in notes))

    def _show(self, cleaned: Preview) -> None:
        is_final = self.cleaned.is_whole and self.cleaned.settings == self.settings
        if cleaned.source is not self.image or (is_final and cleaned.settings == self.settings):
            return
        self.cleaned = cleaned
        self.steps.show(cleaning.steps_taken(cleaned))
        self.outcome.show(cleaning.outcome(cleaned))
        self.checks.show(cleaning.checks_found(cleaned))
        self._draw()
        self._explain_pixel()

    def _draw(self, _: object = None, zoom: float | None = None) -> None:
        is_whole = self.cleaned.is_whole
        self.clean_all.layout.display = "none" if is_whole or self.image.is_small else None
        has_map = self.cleaned.repairs_impulses and not self.image.is_on_disk
        self.download_map.layout.display = None if has_map else "none"
        shown = {NOISE: self.noise, WORK: self.workings}.get(self.view.value, self.scene)
        for box in (self.scene, self.noise, self.workings):
            box.layout.display = None if box is shown else "none"
        if shown is self.noise:
            self.noise.show(self.image)
        elif shown is self.workings:
            self.workings.follow(self.image, self.settings, self._wanted_box())
        with self.viewer.hold_sync():
            self.viewer.wipe = self.view.value == "Wipe"
            self.viewer.outline = (
                None if is_whole or not self.cleaned.stored.size else self.cleaned.box
            )
            pictures = cleaning.pictures(self.cleaned, self.view.value, self._limits)
            self.viewer.show(pictures, zoom=zoom)

    def _explain_pixel(self, _: object = None) -> None:
        pixel, cleaned, limits = self.viewer.pixel, self.cleaned, self._limits
        self.pixel_card.layout.display = None if pixel else "none"
        is_settled = cleaned.stored.size and not self.player.play.value
        self.history.follow(self.image, cleaned.settings, pixel if is_settled else None)
        if pixel:
            self.worker.submit(
                lambda _: cleaning.pixel_card(cleaned, pixel[0], pixel[1], limits),
                self.pixel_story.show,
                lane="pixel",
            )
