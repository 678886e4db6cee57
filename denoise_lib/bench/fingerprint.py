"""A digest of what a method's result depends on: its source, its settings and its files.

Pickle takes the values apart, and nothing is ever loaded from it. This package counts as a whole,
by ``code_digest``, an installed one by its version, and the user's own code by what it compiles to.
"""

import hashlib
import io
import os
import secrets
import sys
import threading
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from denoise_lib.core.fingerprint import code_digest

PACKAGE = __name__.partition(".")[0]
STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()), type(os.environ))
CODE_PARTS = ("co_code", "co_consts", "co_names", "co_varnames", "co_argcount", "co_exceptiontable")
"""All but its place in a file, which for a notebook's cell is new in each kernel."""


@dataclass(frozen=True)
class Fingerprint:
    """What some values consist of."""

    code: str
    """The digest of the code and the data in memory."""
    paths: tuple[Path, ...]
    """The files that the code may mean by its strings. They need not exist."""
    modules: frozenset[str]
    """The user's own modules that it reaches."""

    def files(self) -> dict[str, str]:
        """The digest of each of ``paths`` that is a file now."""
        digests = {}
        for path in filter(os.path.isfile, self.paths):
            with suppress(OSError), path.open("rb") as file:
                digests[str(path)] = hashlib.file_digest(file, "sha256").hexdigest()
        return digests


def fingerprint(*values: object) -> Fingerprint:
    """A value whose state cannot be read gives a new digest every time, so nothing is reused."""
    digest = hashlib.sha256(code_digest().encode())
    parts = _Parts(SimpleNamespace(write=digest.update))
    try:
        parts.dump(values)
    except Exception:  # the user's objects decide how they are copied
        digest.update(secrets.token_bytes())
    return Fingerprint(digest.hexdigest(), parts.paths(), frozenset(parts.folders))


class _Parts(cloudpickle.Pickler):
    """Pickles the same values to the same bytes in every process."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.strings: set[str] = set()
        self.folders: dict[str, Path] = {}
        self.sources: set[Path] = set()

    def persistent_id(self, value: Any) -> Any:
        """Plain values count by content: not by identity, order in a set, or layout in memory."""
        if type(value) is str or isinstance(value, Path):
            self.strings.add(str(value))
            return ascii(value).encode()
        if type(value) in (set, frozenset):
            return [set, *sorted(value, key=repr)]
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return (
                f"{value.dtype} {value.shape} ".encode() + hashlib.sha256(value.tobytes()).digest()
            )
        return [type(value).__name__] if isinstance(value, STATELESS) else None

    def reducer_override(self, value: Any) -> Any:
        """Code stands for its parts. As the state of an object, they may refer back to it."""
        if value is object:
            return NotImplemented
        if isinstance(value, CodeType):
            parts: Any = [getattr(value, name) for name in CODE_PARTS]
        elif isinstance(value, FunctionType):
            parts = self._function(value)
        elif isinstance(value, type | ModuleType):
            parts = self._namespace(value)
        elif not _is_users(type(value).__module__) and hasattr(value, "__wrapped__"):
            parts = [type(value), value.__wrapped__, repr(getattr(value, "targetoptions", None))]
        else:
            return NotImplemented
        return object, (), parts

    def _function(self, function: FunctionType) -> list[Any]:
        module, name, scope = function.__module__, function.__name__, function.__globals__
        if not _is_users(module) and getattr(sys.modules.get(module), name, None) is function:
            return _published(module, name)
        parts = [function.__code__, function.__defaults__, function.__kwdefaults__]
        parts += [function.__closure__, vars(function)]
        if not self._note(home := scope.get("__name__", "")):
            return [*parts, _published(home, name)]
        names = sorted(set(_names(function.__code__)) - {"__file__"})
        parts.append({name: scope[name] for name in names if name in scope})
        late = [name for name in names if name not in scope]
        return parts + list(self._imported(late, scope.get("__package__")))

    def _namespace(self, space: type | ModuleType) -> list[Any]:
        module = space.__module__ if isinstance(space, type) else space.__name__
        if not self._note(module):
            return _published(module, space.__name__)
        members = {
            name: member
            for name, member in vars(space).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
            if not name.startswith("__annotate")  # it holds the whole class, line number included
        }
        return [vars(space).get("__name__"), getattr(space, "__bases__", ()), members]

    def _imported(self, names: list[str], package: str | None) -> Iterator[CodeType]:
        """The user's sources by those names, which a function may import only when it runs."""
        places = [*getattr(sys.modules.get(package or ""), "__path__", ()), *sys.path]
        for top in (name.partition(".")[0] for name in names):
            spec = PathFinder.find_spec(top, places) if top and _is_users(top) else None
            if spec and spec.origin and not _is_installed(spec.origin):
                folders = map(Path, spec.submodule_search_locations or ())
                found = {Path(spec.origin), *(p for each in folders for p in each.rglob("*.py"))}
                for path in sorted(found - self.sources):
                    self.sources.add(path)
                    with suppress(OSError, SyntaxError, ValueError):
                        yield (code := compile(path.read_bytes(), path, "exec"))
                        yield from self._imported(sorted(set(_names(code))), None)

    def _note(self, module: str) -> bool:
        """Whether the module is the user's; if so, its folder is kept."""
        if _is_users(module) and (file := getattr(sys.modules.get(module), "__file__", None)):
            self.folders[module] = Path(file).parent
        return _is_users(module)

    def paths(self) -> tuple[Path, ...]:
        """Each string with a suffix, in each folder that the code names or lies in."""
        words = [word for word in self.strings if word.isprintable() and len(word) < 1024]
        files = [word for word in words if word.rpartition(".")[2].isalnum() and "." in word]
        homes = {Path.cwd(), *self.folders.values()}
        named = {home / os.path.expanduser(word) for home in homes for word in words}
        folders = homes | set(filter(os.path.isdir, named))
        guesses = {folder / file for folder in folders for file in files}
        return tuple(sorted({*guesses, *filter(os.path.isfile, named)}))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names(inner)


def _is_users(module: str | None) -> bool:
    top = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    return not (top == PACKAGE or top in sys.stdlib_module_names or _is_installed(file))


def _is_installed(file: str) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


def _published(module: str, name: str) -> list[str]:
    top = sys.modules.get(module.partition(".")[0])
    return [f"{module} {name} {getattr(top, '__version__', None)}"]
