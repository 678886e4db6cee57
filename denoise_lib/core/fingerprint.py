"""What tells one version of this package from another, where the version number does not."""

import hashlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).parent.parent
TEXT_SUFFIXES = (".py", ".json")
"""Git may give these either line ending."""


@cache
def code_digest() -> str:
    """The SHA-256 of the package's source and models, the same on every processor and Python."""
    return folder_digest(PACKAGE, ("**/*.py", "models/**/*.json", "models/**/*.safetensors"))


def folder_digest(folder: Path, patterns: tuple[str, ...]) -> str:
    """The SHA-256 of the names and contents of the files that match, but for hidden ones."""
    names = {path.relative_to(folder).as_posix() for each in patterns for path in folder.glob(each)}
    digest = hashlib.sha256()
    for name in sorted(name for name in names if "/." not in f"/{name}"):
        data = (folder / name).read_bytes()
        data = data.replace(b"\r\n", b"\n") if name.endswith(TEXT_SUFFIXES) else data
        digest.update(f"{name!a} {len(data)}\n".encode() + data)
    return digest.hexdigest()
