"""The pages that the dashboard server has in place of Voilà's."""

import secrets
from typing import Any

import tornado.web
from jupyter_server.auth.decorator import allow_unauthenticated
from voila.handler import BaseVoilaHandler
from voila.tornado.handler import TornadoVoilaHandler

from denoise_lib.server.folders import bundled


class Home(BaseVoilaHandler):
    """Trades the link's token for a cookie, and goes on to the first dashboard without it."""

    @tornado.web.authenticated
    def get(self) -> None:
        self.redirect(f"/voila/render/{self.settings['dashboards'][0]}.ipynb")


class Ticket(BaseVoilaHandler):
    """A link that works once. Other users can read a browser's command line, so it gets this."""

    @allow_unauthenticated
    def get(self, ticket: str) -> None:
        tickets = self.settings["tickets"]
        if tickets and secrets.compare_digest(ticket, tickets[0]):
            tickets.clear()
            self.redirect(f"/?token={self.identity_provider.token}")
        else:
            self.redirect("/")


class Locked(BaseVoilaHandler):
    """What a visitor without the token sees."""

    @allow_unauthenticated
    def get(self) -> None:
        self.set_status(403)
        self.finish(self.render_template("locked.html"))


class Notebook(BaseVoilaHandler):
    """One of the bundled notebooks, to download."""

    @tornado.web.authenticated
    def get(self, name: str) -> None:
        notebooks = {path.name: path for path in bundled("notebooks").glob("*.ipynb")}
        if name not in notebooks:
            raise tornado.web.HTTPError(404)
        self.set_header("Content-Type", "application/x-ipynb+json")
        self.finish(notebooks[name].read_bytes())


class Dashboard(TornadoVoilaHandler):
    """One of our dashboards, and no other file."""

    @tornado.web.authenticated
    async def get(self, path: str = "") -> Any:
        if path not in [f"{name}.ipynb" for name in self.settings["dashboards"]]:
            raise tornado.web.HTTPError(404)
        _ = self.xsrf_token  # sets the cookie without which a closing tab cannot stop its kernel
        await super().get(path)
