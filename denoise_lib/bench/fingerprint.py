"""A digest of all that a callable's result depends on, and of little else.

The walk follows what the code refers to: globals, closures, defaults, imports and objects'
state. Comments, docstrings and functions that it cannot reach do not count, so most edits leave
most results valid. An installed package counts by its version.
"""

import dis
import hashlib
import io
import os
import secrets
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import CodeType, FunctionType, GenericAlias, MethodType, ModuleType, UnionType
from typing import Any

import numpy as np

from denoise_lib.files.models.base import shipped

PACKAGE = __name__.partition(".")[0]
LOOK_UPS = {"getattr", "attrgetter", "methodcaller", "vars", "__dict__"}
"""With one of these about, any string may be the name of an attribute."""
TYPE_MODULES = ("typing", "numba.core.types", "llvmlite.ir.types")
"""Their objects are what they print as; the compiler's also hold what differs by process."""
STATELESS = (io.IOBase, type(threading.Lock()), type(threading.RLock()), type(os.environ))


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


def fingerprint(*values: object, skip: Sequence[object] = ()) -> Fingerprint:
    """Walk ``values``, but not into those in ``skip``.

    A value whose state cannot be read gives a new digest every time, so nothing is reused.
    """
    walk = _Walk(skip)
    walk.visit(values)
    walk.visit_members()
    return Fingerprint(walk.digest.hexdigest(), walk.paths(), frozenset(walk.folders))


def _installed(module: str) -> bool:
    """Whether ``module`` belongs to Python or to an installed package other than this one."""
    top = module.partition(".")[0]
    parts = Path(getattr(sys.modules.get(top), "__file__", None) or "").parts
    foreign = top in sys.stdlib_module_names or "site-packages" in parts or "dist-packages" in parts
    return foreign and top != PACKAGE


class _Walk:
    def __init__(self, skip: Sequence[object]) -> None:
        self.digest = hashlib.sha256()
        self.seen = {id(value): (0, value) for value in skip}
        self.names: set[str] = set()
        self.strings: set[str] = set()
        self.members: list[tuple[Any, set[str]]] = []
        """Classes and modules, each with the members that nothing has named yet."""
        self.folders: dict[str, Path] = {}

    def feed(self, *facts: object) -> None:
        self.digest.update(ascii(facts).encode())

    def visit(self, value: Any) -> None:
        if value is None or type(value) in (bool, int, float, complex, bytes):
            self.feed(value)
        elif type(value) is str or isinstance(value, Path):
            self.strings.add(str(value))
            self.feed(str(value).removeprefix(str(shipped(""))))
        elif type(value) is tuple:
            self.feed("tuple", len(value))
            for item in value:
                self.visit(item)
        elif type(value) in (set, frozenset):
            self.visit(("set", *sorted(value, key=repr)))
        elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
            self.feed(value.dtype.str, value.shape)
            self.digest.update(np.ascontiguousarray(value).tobytes())
        elif id(value) in self.seen:
            self.feed("again", self.seen[id(value)][0])
        else:
            self.seen[id(value)] = len(self.seen), value  # kept alive, so that ids stay unique
            self.visit_object(value)

    def visit_object(self, value: Any) -> None:
        kind = type(value)
        if kind is list:
            self.visit(("list", *value))
        elif kind is dict:
            self.visit(("dict", *value.items()))
        elif kind is FunctionType:
            self.visit_function(value)
        elif kind is MethodType:
            self.visit((value.__func__, value.__self__))
        elif kind in (GenericAlias, UnionType) or kind.__module__.startswith(TYPE_MODULES):
            self.feed(repr(value))
        elif isinstance(value, type | ModuleType):
            self.visit_namespace(value)
        elif kind in (property, cached_property):
            self.visit(value.fget if kind is property else value.func)
        elif _installed(kind.__module__) and hasattr(value, "__wrapped__"):  # numba, cache
            self.visit((kind, value.__wrapped__, repr(getattr(value, "targetoptions", None))))
        elif isinstance(value, np.ufunc):
            self.feed_version("numpy", value.__name__)
        elif isinstance(value, STATELESS):
            self.visit(kind)
        else:
            self.visit_state(value)

    def visit_state(self, value: Any) -> None:
        """Take an object apart as ``copy`` does."""
        try:
            recipe = value.__reduce_ex__(4)
        except Exception:
            self.feed(secrets.token_hex())
            return
        if isinstance(recipe, str):  # a compiled function
            self.feed_version(getattr(value, "__module__", None) or "builtins", recipe)
            return
        build, arguments, state, *items = (*recipe, None, None, None)[:5]
        if type(state) is dict:
            state = {
                name: item
                for name, item in state.items()
                if not isinstance(getattr(type(value), str(name), None), cached_property)
            }
        self.visit((build, arguments, state, *(tuple(each or ()) for each in items)))

    def visit_function(self, function: FunctionType) -> None:
        module, code = function.__globals__.get("__name__", ""), function.__code__
        if _installed(module):
            plain = [value for value in code.co_consts if type(value) in (int, float, str)]
            self.feed(code.co_code, code.co_names, plain)
            self.feed_version(function.__module__ or module, function.__name__)
            published = getattr(sys.modules.get(function.__module__), function.__name__, None)
            if published is function and _installed(function.__module__):
                return  # what its decorators hold comes with the version
        else:
            self.note_module(module)
            self.visit_code(code, function.__globals__)
        self.visit((function.__defaults__, function.__kwdefaults__, vars(function)))
        for cell in function.__closure__ or ():
            with suppress(ValueError):  # a cell that is still empty
                self.visit(cell.cell_contents)

    def visit_code(self, code: CodeType, scope: Mapping[str, Any]) -> None:
        self.feed(code.co_varnames, code.co_argcount, code.co_exceptiontable)
        self.names.update(code.co_names)
        earlier: list[Any] = [None, None]
        for step in dis.get_instructions(code):
            self.feed(step.opname)
            if isinstance(step.argval, CodeType):
                self.visit_code(step.argval, scope)
            elif step.opcode in dis.hasconst:
                self.visit(code.co_consts[step.arg or 0])
            else:
                self.feed(step.argval)
            if step.opname == "IMPORT_NAME":
                with suppress(ImportError):
                    level, names = earlier
                    self.visit(__import__(step.argval, dict(scope), None, names, level))
            elif step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
                self.visit(None if step.argval == "__file__" else scope.get(step.argval))
            if step.opname != "EXTENDED_ARG":
                earlier = [earlier[1], step.argval]

    def visit_namespace(self, space: type | ModuleType) -> None:
        module = space.__module__ if isinstance(space, type) else space.__name__
        if _installed(module):
            self.feed_version(module, space.__name__)
            return
        self.note_module(module)
        if isinstance(space, ModuleType):
            self.members.append((space, {n for n in dir(space) if not n.startswith("__")}))
            return
        self.visit(space.__bases__)
        functions = {name for name, item in vars(space).items() if type(item) is FunctionType}
        ordinary = {name for name in vars(space) if not name.startswith(("__", "_abc_"))}
        # Python calls the special methods, and a library may call any method of a user's class.
        unnamed = functions - ordinary if module.startswith(PACKAGE) else functions
        self.visit(tuple((name, vars(space)[name]) for name in sorted(unnamed)))
        self.members.append((space, ordinary - unnamed))

    def visit_members(self) -> None:
        """Visit the members of classes and modules that the code names, until none is left."""
        while named := [
            (s, left, n) for s, left in self.members for n in sorted(left & self.wanted())
        ]:
            for space, left, name in named:
                left.remove(name)
                member = vars(space)[name] if name in vars(space) else getattr(space, name, None)
                self.visit((name, member))

    def wanted(self) -> set[str]:
        """The attributes that the code so far may ask for."""
        return self.names | self.strings if self.names & LOOK_UPS else self.names

    def feed_version(self, module: str, name: str) -> None:
        top = sys.modules.get(module.partition(".")[0])
        self.feed(module, name, getattr(top, "__version__", None))

    def note_module(self, module: str) -> None:
        file = getattr(sys.modules.get(module), "__file__", None)
        if file and not _installed(module) and not module.startswith(PACKAGE):
            self.folders[module] = Path(file).parent

    def paths(self) -> tuple[Path, ...]:
        """Each string with a suffix, in each folder that the code names or lies in."""
        words = [word for word in self.strings if word.isprintable() and len(word) < 1024]
        files = [word for word in words if word.rpartition(".")[2].isalnum() and "." in word]
        homes = {Path.cwd(), *self.folders.values()}
        named = {home / os.path.expanduser(word) for home in homes for word in words}
        folders = homes | set(filter(os.path.isdir, named))
        starts, ends = tuple(filter(None, words)), tuple(files)  # a name may be put together
        models = [
            model
            for model in shipped("").glob("*")
            if model.name.startswith(starts) and model.name.endswith(ends)
        ]
        guesses = {folder / file for folder in folders for file in files}
        return tuple(sorted({*models, *guesses, *filter(os.path.isfile, named)}))
