"""Gives hooks to the functions that a kernel made before the instrumenter started."""

import __future__

import ast
import contextlib
import gc
import linecache
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType
from typing import Any

from .cells import cell_name, instrument_tree
from .loading import is_users
from .rewrite import instrument, nested_code, warnings_muted

LibraryOf = Callable[[str], str | None]


def _live_functions() -> list[FunctionType]:
    return [thing for thing in gc.get_objects() if type(thing) is FunctionType]


def _is_librarys(function: FunctionType, library_of: LibraryOf) -> bool:
    return library_of(str(function.__globals__.get("__name__"))) is not None


def _twins(original: CodeType, rewritten: CodeType) -> Iterator[tuple[CodeType, CodeType]]:
    yield original, rewritten
    others = nested_code(rewritten)
    for key, group in nested_code(original).items():
        for inner, other in zip(group, others.get(key, ()), strict=False):
            yield from _twins(inner, other)


def _compile_again(compiler: Any, path: str, is_cell: bool) -> Iterator[tuple[CodeType, CodeType]]:
    """A cell or a file, in the pieces in which it was compiled, without hooks and with them."""

    def compile_statement(tree: Any) -> Any:
        flags = compiler.flags | ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
        return compile(tree, path, "exec", flags, dont_inherit=True)

    if is_cell:
        cell = cell_name(path)
        for statement in ast.parse("".join(linecache.getlines(path)), path).body:
            tree = ast.Module([statement], [])
            original = compile_statement(tree)
            yield original, instrument_tree(tree, original, compile_statement, cell)
    elif path.endswith(".py") and is_users(path):
        with open(path, "rb") as file:
            source = file.read()
        original = compile(source, path, "exec", dont_inherit=True)
        yield original, instrument(source, original)


def _without_futures(code: CodeType) -> CodeType:
    """A later cell may have imported from `__future__`, which marks all code compiled since."""
    constants = [_without_futures(c) if isinstance(c, CodeType) else c for c in code.co_consts]
    flags = code.co_flags & ~__future__.annotations.compiler_flag
    return code.replace(co_flags=flags, co_consts=tuple(constants))


def add_hooks_to_functions(shell: Any, library_of: LibraryOf) -> None:
    """A function whose source has changed since it was made is left as it is."""
    by_path: dict[str, list[FunctionType]] = {}
    for function in _live_functions():
        if not _is_librarys(function, library_of):
            by_path.setdefault(function.__code__.co_filename, []).append(function)
    for path, functions in by_path.items():
        rewritten: dict[CodeType, CodeType] = {}
        unreadable = contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError)
        with unreadable, warnings_muted(path):
            # IPython keeps the source of each cell in linecache.
            is_cell = path in linecache.cache and functions[0].__globals__ is shell.user_global_ns
            for pieces in _compile_again(shell.compile, path, is_cell):
                rewritten.update((_without_futures(old), new) for old, new in _twins(*pieces))
        for function in functions if rewritten else ():
            if code := rewritten.get(_without_futures(function.__code__)):
                function.__code__ = code


def remove_hooks_from_libraries(library_of: LibraryOf) -> None:
    """For a module of the user's that has become a measured library."""
    for function in _live_functions():
        if is_users(function.__code__.co_filename) and _is_librarys(function, library_of):
            function.__code__ = function.__code__  # Reading it gives the original.
