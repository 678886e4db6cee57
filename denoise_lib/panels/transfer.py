"""Files from and to the browser, in chunks, so that their size does not matter."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import traitlets

from denoise_lib.core.errors import DenoiseError, FileError
from denoise_lib.panels.assets import Scripted, script
from denoise_lib.panels.worker import Task, Worker

T = TypeVar("T")

MAX_UPLOAD_BYTES = 1_000_000_000
CHUNK_BYTES = 4 * 2**20


class Scratch:
    """A private place for one file under its own name, removed after the ``with`` block.

    Errors raised in the block name the file as its user knows it, without the folder.
    """

    def __init__(self, name: str) -> None:
        self._folder = TemporaryDirectory(prefix="denoise-lab-")
        self.path = Path(self._folder.name, Path(name).name)

    def __enter__(self) -> Path:
        return self.path

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self._folder.cleanup()
        if isinstance(error, DenoiseError):
            raise type(error)(str(error).replace(str(self.path), self.path.name)) from error


class Upload(Scripted):
    """A button that takes a file; the first one in a panel also takes files dropped on it.

    The worker runs ``read(path)``, then ``show(result)``. The file is gone after ``read``.
    """

    _esm = script("upload")
    label = traitlets.Unicode().tag(sync=True)
    accept = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        worker: Worker,
        label: str,
        read: Callable[[Path], T],
        show: Callable[[T], object],
        accept: str = "",
    ) -> None:
        super().__init__(label=label, accept=accept)
        self._worker, self._read, self._show = worker, read, show
        self._arriving: tuple[float, int, Scratch] | None = None
        self.on_msg(worker.guard(self._on_message))

    def receive(self, name: str, data: bytes) -> None:
        """Do what choosing a file of this name and content does."""
        deliver = self._worker.guard(self._on_message)
        deliver(self, {"kind": "begin", "id": 0, "name": name, "size": len(data)}, [])
        deliver(self, {"kind": "chunk", "id": 0}, [data])

    def _on_message(self, _: object, message: dict[str, Any], buffers: list[bytes]) -> None:
        offset = None
        try:
            if message["kind"] == "begin":
                self._begin(message)
            offset = self._append(message, buffers)
        finally:
            self.send({"id": message["id"], "offset": offset})

    def _begin(self, message: dict[str, Any]) -> None:
        if message.get("count", 1) > 1:
            raise FileError("Drop one file at a time. For many, use denoise-lab run.")
        if message["size"] > MAX_UPLOAD_BYTES:
            raise FileError(
                f"{message['name']} is over {MAX_UPLOAD_BYTES / 1e9:g} GB, the limit for a "
                "dashboard. Use denoise-lab run."
            )
        self._arriving = message["id"], message["size"], Scratch(message["name"])

    def _append(self, message: dict[str, Any], buffers: list[bytes]) -> int | None:
        """Store a chunk, and return where the next one starts, if one is wanted."""
        if not self._arriving or self._arriving[0] != message["id"]:
            return None
        (_, size, scratch), name = self._arriving, self._arriving[2].path.name
        if message["kind"] == "unreadable":
            raise FileError(f"The browser cannot read {name}. Is it a folder, or has it moved?")
        with scratch.path.open("ab") as file:
            file.writelines(buffers)
            if file.tell() < size:
                return file.tell()
        self._arriving = None

        def read(_: Task) -> Any:
            with scratch as path:
                return self._read(path)

        def show(result: Any) -> None:
            self._show(result)
            self._worker.unsaved = True

        self._worker.submit(read, show, lane=self.model_id, label=f"Reading {name}")
        return None


class Download(Scripted):
    """A button that saves a file. The worker runs ``make(progress)`` for its name and bytes.

    After the ``primary`` one, the page may be left without a warning.
    """

    _esm = script("download")
    label = traitlets.Unicode().tag(sync=True)
    disabled = traitlets.Bool().tag(sync=True)
    primary = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        worker: Worker,
        label: str,
        make: Callable[[Task], tuple[str, bytes]],
        **traits: Any,
    ) -> None:
        super().__init__(label=label, **traits)
        self._worker, self.make = worker, make
        self.on_msg(lambda *_: self.click())

    def click(self) -> None:
        """Make the file and hand it to the browser, unless that is under way."""
        if not self._worker.is_working(self.model_id):
            self._worker.submit(
                self.make, self._hand_over, lane=self.model_id, label="Preparing the file"
            )

    def cancel(self) -> None:
        """Drop the file that is being made, if there is one."""
        self._worker.cancel(self.model_id)

    def renew(self) -> None:
        """The settings have changed: if a file is being made, begin again."""
        if self._worker.is_working(self.model_id):
            self.cancel()
            self.click()

    def _hand_over(self, file: tuple[str, bytes]) -> None:
        name, data = file
        for start in range(0, len(data), CHUNK_BYTES):
            self.send({}, [memoryview(data)[start : start + CHUNK_BYTES]])
        self.send({"name": name})
        self._worker.unsaved &= not self.primary
