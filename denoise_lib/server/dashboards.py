"""Serve the dashboards with Voilà: to this computer only, and to whoever has the link."""

import faulthandler
import logging
import os
import secrets
import subprocess
import sys
import threading
import webbrowser
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import traitlets
from jupyter_server.services.kernels.kernelmanager import AsyncMappingKernelManager
from tornado.ioloop import IOLoop
from traitlets.config import Config
from voila.app import Voila

from denoise_lib.files.confinement import FOLDER_VARIABLE
from denoise_lib.server import handlers
from denoise_lib.server.folders import bundled, dashboard_names, use_our_jupyter_files
from denoise_lib.views.theme import STYLESHEET

CONTENT_POLICY = (
    "default-src 'self' blob: data: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
)
"""The browser itself refuses any request to another host. Widgets need the rest."""

KEPT_ROUTES = (
    "/api/kernels/",
    "/voila/api/shutdown/",
    "/voila/api/themes/",
    "/voila/labextensions/",
    "/voila/static/",
    "/voila/templates/",
)
"""Of Voilà's routes, only these. The others list folders and serve their files."""

UNUSED_EXTENSIONS = ["jupyterlab-plotly", "jupyterlab_pygments"]
"""Every page would load them. The first is 5 MB, and ``Plot`` does without it."""

STOP_SECONDS = 30

WARM_UP = [sys.executable, "-P", "-m", "denoise_lib.server.warm"]

FIRST_PAGE_SECONDS = 6
"""How long a page that is being opened has the processor to itself."""

PREHEAT_SECONDS = 3
"""How long a kernel gets to itself before the next is started."""

ORPHAN_SECONDS = 600
"""How long a kernel outlives a tab that went away without saying so."""


class Kernels(AsyncMappingKernelManager):
    """Spares each kernel at its first check: a preheated one is long idle when a tab takes it."""

    _checked = traitlets.Set()

    async def cull_kernel_if_idle(self, kernel_id: str) -> None:
        if kernel_id in self._checked:
            await super().cull_kernel_if_idle(kernel_id)
        self._checked.add(kernel_id)


class Server(Voila):
    """Voilà with our routes. It calls ``on_listening`` where Voilà would open a browser."""

    on_listening = traitlets.Callable()

    def init_handlers(self) -> list[Any]:
        plain = {"voila_configuration": self.voila_configuration}
        rendered = plain | {"template_paths": self.template_paths, "config": self.config}
        return [
            ("/", handlers.Home, plain),
            ("/login", handlers.Locked, plain),
            ("/open/([0-9a-f]+)", handlers.Ticket, plain),
            ("/notebooks/(.*)", handlers.Notebook, plain),
            ("/voila/render/(.*)", handlers.Dashboard, rendered),
            *(route for route in super().init_handlers() if route[0].startswith(KEPT_ROUTES)),
        ]

    def preheat(self, name: str) -> None:
        """From now on, keep a kernel waiting with that dashboard drawn."""
        self.kernel_manager.kernel_pools_config[f"{name}.ipynb"] = {"pool_size": 1}
        self.kernel_manager.fill_if_needed(delay=0, notebook_name=f"{name}.ipynb")

    def launch_browser(self) -> None:
        self.on_listening()

    def stop(self) -> None:
        _exit_in_any_case()
        super().stop()

    def _handle_signal_stop(self, sig: int, frame: object) -> None:
        _exit_in_any_case()
        super()._handle_signal_stop(sig, frame)


def _exit_in_any_case() -> None:
    """If stopping the kernels hangs, say where and exit. They end when their parent does."""
    faulthandler.dump_traceback_later(STOP_SECONDS, exit=True)


def serve_dashboards(
    announce: Callable[[str], None], port: int, open_browser: bool, folder: Path | None = None
) -> None:
    """Serve until interrupted. ``announce`` gets the link; a busy port gives way to the next."""
    folder = folder or bundled("dashboards")
    names = dashboard_names(folder)
    token, ticket = secrets.token_hex(24), secrets.token_hex(24)

    def preheat_the_rest(loop: IOLoop) -> None:
        if stopped.wait(FIRST_PAGE_SECONDS):
            return
        warming = helpers.enter_context(subprocess.Popen(WARM_UP))
        helpers.callback(warming.terminate)
        warming.wait()  # or each kernel would compile the same code
        for turn, name in enumerate(names[1:]):
            loop.add_callback(loop.call_later, turn * PREHEAT_SECONDS, server.preheat, name)

    def on_listening() -> None:
        threading.Thread(target=preheat_the_rest, args=[IOLoop.current()], daemon=True).start()
        announce(f"{server.connection_url}?token={token}")
        if open_browser:
            link = f"{server.connection_url}open/{ticket}"
            threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()

    use_our_jupyter_files()
    os.environ[FOLDER_VARIABLE] = str(Path.cwd())
    logging.getLogger("tornado.general").setLevel(logging.ERROR)  # it misreads Jupyter's pings
    server = Server(
        config=_configuration(names),
        config_file_paths=[],  # Voilà would run a voila.py that lay in the working folder
        root_dir=str(folder),
        ip="127.0.0.1",
        port=port,
        token=token,
        log_level=logging.ERROR,
        on_listening=on_listening,
        tornado_settings={
            "allow_remote_access": False,
            "headers": {"Content-Security-Policy": CONTENT_POLICY},
            "dashboards": names,
            "tickets": [ticket] if open_browser else [],
        },
    )
    server.initialize([])
    stopped = threading.Event()
    with ExitStack() as helpers:
        try:
            server.start()
        finally:
            stopped.set()


def _configuration(names: list[str]) -> Config:
    stylesheet = STYLESHEET.read_text(encoding="utf-8")
    return Config(
        VoilaConfiguration=Config(
            template="denoise-lab",
            allow_template_override="NO",
            allow_theme_override="NO",
            resources={"dashboards": names, "stylesheet": stylesheet},
            extension_denylist=UNUSED_EXTENSIONS,
            show_tracebacks=True,
            preheat_kernel=True,
            multi_kernel_manager_class=Kernels,
        ),
        VoilaKernelManager=Config(
            kernel_pools_config={
                "default": {"pool_size": 0},
                f"{names[0]}.ipynb": {"pool_size": 1},
            },
            fill_delay=FIRST_PAGE_SECONDS,
            transport_encryption="auto",  # or other users of the machine could listen to a kernel
            cull_idle_timeout=ORPHAN_SECONDS,
            cull_interval=ORPHAN_SECONDS // 5,
        ),
    )
