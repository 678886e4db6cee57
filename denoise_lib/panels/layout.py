"""The frame of every panel, and the small widgets that hold text."""

from collections.abc import Sequence

import ipywidgets as widgets
import traitlets
from markupsafe import Markup

from denoise_lib.panels.assets import Scripted, asset, script
from denoise_lib.panels.worker import Worker
from denoise_lib.views import html
from denoise_lib.views.theme import STYLESHEET


class Theme(Scripted):
    """Brings the stylesheets into whatever page shows the panel."""

    _esm = asset("theme.js")
    _css = STYLESHEET.read_text(encoding="utf-8") + asset("panel.css")


class Panel(widgets.VBox):
    """A themed panel with its worker. Make the widgets, then call ``arrange``."""

    def __init__(self) -> None:
        super().__init__()
        self.worker = Worker()
        self.add_class("dl-panel")
        self.worker.observe(self._mark_failure, "failed")

    def hide_on_failure(self, *results: widgets.Widget) -> None:
        """These show what the main lane made. After a failure that is from another input."""
        for result in results:
            result.add_class("dl-result")

    def _mark_failure(self, _: object) -> None:
        (self.add_class if self.worker.failed else self.remove_class)("dl-failed")

    def arrange(self, main: Sequence[widgets.Widget], side: Sequence[widgets.Widget] = ()) -> None:
        """Stack ``main``, with a narrow column of controls on its left if there is a ``side``."""
        columns = [widgets.VBox(side).add_class("dl-side")] if side else []
        columns.append(widgets.VBox(main).add_class("dl-main"))
        self.children = (Theme(), self.worker, widgets.HBox(columns).add_class("dl-body"))


class Html(widgets.HTML):
    """Shows pieces of ``views.html``. A plain string becomes a paragraph, and stays text."""

    def __init__(self, *parts: str) -> None:
        super().__init__()
        self.show(*parts)

    def show(self, *parts: str) -> None:
        """Replace the content. With no parts, the widget takes no room."""
        self.value = "".join(p if isinstance(p, Markup) else html.text(p) for p in parts if p)


class Code(Scripted):
    """A labelled line of code with a Copy button."""

    _esm = script("code")
    label = traitlets.Unicode().tag(sync=True)
    value = traitlets.Unicode().tag(sync=True)


def stack(*children: widgets.Widget) -> widgets.VBox:
    """Widgets that belong together, one above another."""
    return widgets.VBox(children).add_class("dl-group")


def group(title: str, *children: widgets.Widget) -> widgets.VBox:
    """Widgets stacked under a small heading."""
    return stack(Html(html.heading(title)), *children)


def row(*children: widgets.Widget) -> widgets.HBox:
    """Columns of equal width, which wrap on a narrow screen."""
    return widgets.HBox(children).add_class("dl-row")


def bar(*children: widgets.Widget) -> widgets.HBox:
    """Buttons or controls in a line, each at its own width."""
    return widgets.HBox(children).add_class("dl-bar")
