"""The source of a user's function, from its file or its notebook cell."""

import ast
import linecache
import os
import symtable
from collections.abc import Iterator
from functools import lru_cache
from types import CodeType


def definitions(code: CodeType) -> Iterator[ast.AST]:
    """Those that start on its first line: one, or several lambdas.

    There are none if the source is lost, or if it was edited after it was imported.
    """
    linecache.checkcache(file := code.co_filename)
    text = "".join(linecache.getlines(file))
    if os.path.isfile(file) and code not in _compiled(text):
        return
    for node in _functions(text):
        first = getattr(node, "decorator_list", None) or [node]
        if first[0].lineno == code.co_firstlineno:
            yield node


def global_names(source: str) -> set[str]:
    """The names that ``source`` looks up in its module."""
    tables = [symtable.symtable(source, "", "exec")]
    for table in tables:
        tables += table.get_children()
    symbols = (symbol for table in tables for symbol in table.get_symbols())
    return {each.get_name() for each in symbols if each.is_global() and each.is_referenced()}


@lru_cache(32)
def _functions(text: str) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda]:
    kinds = (ast.FunctionDef, ast.AsyncFunctionDef, ast.Lambda)
    return [node for node in ast.walk(ast.parse(text)) if isinstance(node, kinds)]


@lru_cache(32)
def _compiled(text: str) -> list[CodeType]:
    found = [compile(text, "", "exec", dont_inherit=True)]
    for code in found:
        found += [inner for inner in code.co_consts if isinstance(inner, CodeType)]
    return found
