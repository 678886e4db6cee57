"""Small files that a pydantic model describes: JSON and TOML."""

import hashlib
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from denoise_lib.core.errors import FileError
from denoise_lib.files import stores
from denoise_lib.files.atomic import write_bytes
from denoise_lib.files.permissions import Source

MAX_JSON_BYTES = 1_000_000
MAX_ARRAY_BYTES = 100_000_000
BLOCK_BYTES = 2**20
UNION_BRANCHES = ("str", "int", "float", "constrained-int")
"""What pydantic adds to the place of a value that may have several types."""


class Document(BaseModel):
    """Stored data. A misspelt key or a NaN is an error, not a silent default."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


D = TypeVar("D", bound=Document)


def first_problem(error: ValidationError) -> str:
    """One line for the first thing that pydantic found wrong."""
    problem = error.errors()[0]
    place = ".".join(str(part) for part in problem["loc"] if part not in UNION_BRANCHES)
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message


def read_limited(path: str | Path, limit: int, what: str) -> bytes:
    """The bytes of a file that should be ``what``, if there are no more than ``limit``."""
    data = bytearray()
    try:
        with Path(path).open("rb") as file:
            while len(data) <= limit and (block := file.read(BLOCK_BYTES)):
                data += block
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror}.") from error
    if len(data) > limit:
        raise FileError(f"{path} is too large to be {what}: the limit is {limit / 1e6:g} MB.")
    return bytes(data)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, or of the names and digests of a store's files."""
    try:
        if stores.is_store(path):
            digest = hashlib.sha256()
            for each in stores.files_in(path):
                digest.update(f"{each.relative_to(path).as_posix()!a} {file_digest(each)}".encode())
            return digest.hexdigest()
        with path.open("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except OSError as error:
        raise FileError(f"{path} cannot be read: {error.strerror or error}.") from error


def parse_json(data: bytes, kind: type[D], name: str | Path, what: str) -> D:
    """Validate JSON from the file ``name``; ``what`` is for messages: "a detector tree"."""
    try:
        return kind.model_validate_json(data.decode("utf-8-sig", errors="replace"))
    except ValidationError as error:
        raise FileError(f"{name} is not {what} ({first_problem(error)}).") from error


def read_json(path: str | Path, kind: type[D], what: str) -> D:
    """Read and validate a JSON file."""
    return parse_json(read_limited(path, MAX_JSON_BYTES, what), kind, path, what)


def write_json(path: str | Path, document: Document, sources: Sequence[Source] = ()) -> None:
    """Write a JSON file atomically, no more readable than its ``sources``."""
    write_bytes(path, document.model_dump_json(indent=1).encode() + b"\n", sources)


def read_toml(path: str | Path, what: str) -> dict[str, Any]:
    """The table in a TOML file."""
    data = read_limited(path, MAX_JSON_BYTES, what)
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise FileError(f"{path} is not UTF-8 text, as TOML must be. Save it as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        raise FileError(
            f'{path} is not TOML: {error}. Write lines such as name = "text" and name = 0.7.'
        ) from error
