"""A digest of what a method's result depends on: its source, its settings and its files.

Pickle takes the values apart, and nothing is ever loaded from it. This package counts as a whole,
by ``code_digest``, an installed one by its version, and the user's own code by its source.
"""

import ast
import hashlib
import io
import os
import secrets
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

import cloudpickle
import numpy as np

from denoise_lib.bench.definitions import definitions, global_names
from denoise_lib.core.fingerprint import code_digest

PACKAGE = __name__.partition(".")[0]
STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()), type(os.environ))
GENERATED = ("__create_fn__", "namedtuple_")
"""Marks the methods that Python writes for dataclasses and named tuples."""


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
    """If any source or state cannot be read, the digest is new every time, so nothing is reused."""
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
        if isinstance(value, FunctionType):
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
        code, home = function.__code__, scope.get("__name__", "")
        columns = [place[2:] for place in code.co_positions()]  # tell apart the lambdas of a line
        parts: list[Any] = [function.__defaults__, function.__kwdefaults__, function.__closure__]
        parts += [vars(function), str(columns)]
        is_generated = code.co_qualname.startswith(GENERATED) or home.startswith(GENERATED)
        if is_generated or not self._note(home):
            place = f"{code.co_qualname} {code.co_firstlineno} {code.co_varnames}"
            return parts + _published(home, place)
        sources = [self._source(node, scope) for node in definitions(code)]
        return parts + (sources or [[secrets.token_bytes()]])

    def _source(self, definition: ast.AST, scope: dict[str, Any]) -> list[Any]:
        """Its text without the comments, and the values that it names or imports."""
        text, nodes = ast.unparse(definition), list(ast.walk(definition))
        names = global_names(text) - {"__file__"}
        if names & {"eval", "exec", "globals"}:
            return [secrets.token_bytes()]
        self.strings |= {str(node.value) for node in nodes if isinstance(node, ast.Constant)}
        imported = [__import__(a.name) for n in nodes if isinstance(n, ast.Import) for a in n.names]
        for node in (node for node in nodes if isinstance(node, ast.ImportFrom)):
            wanted = [alias.name for alias in node.names]
            imported.append(__import__(node.module or "", scope, None, wanted, node.level))
        return [text.encode(), imported, {n: scope[n] for n in sorted(names & scope.keys())}]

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


def _is_users(module: str | None) -> bool:
    top = (module or "").partition(".")[0]
    file = getattr(sys.modules.get(top), "__file__", None) or ""
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)
    return not (top == PACKAGE or top in sys.stdlib_module_names or is_installed)


def _published(module: str, name: str) -> list[str]:
    top = sys.modules.get(module.partition(".")[0])
    return [f"{module} {name} {getattr(top, '__version__', None)}"]
