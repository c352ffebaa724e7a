"""Turns each `f(x)` of a module into `hook(f, site)(x)`."""

import ast
import builtins
import contextlib
import os
import re
import sys
import warnings
from collections.abc import Iterator
from types import CodeType

from .native import hook

# With underscores at both ends, a class does not mangle it.
HOOK_NAME = "__jouleflow__"

# Under `from __future__ import annotations` these become strings, which must read as written.
_ANNOTATION_FIELDS = frozenset({"annotation", "returns"})


def _walk(tree: ast.AST) -> Iterator[ast.AST]:
    pending = [tree]
    while pending:
        node = pending.pop()
        yield node
        for field, value in ast.iter_fields(node):
            if field not in _ANNOTATION_FIELDS:
                children = value if isinstance(value, list) else [value]
                pending.extend(child for child in children if isinstance(child, ast.AST))


def _plain_builtins(nodes: list[ast.AST]) -> set[str]:
    """Names that can only mean a builtin in this module, whose calls need no hook."""
    bound = set()
    for node in nodes:
        if isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load):
                bound.add(node.id)
        elif isinstance(node, ast.arg):
            bound.add(node.arg)
        else:
            bound.add(getattr(node, "asname", None) or getattr(node, "name", ""))
    # The compiler gives `super` a meaning of its own.
    return {"super"} | (set() if "*" in bound else vars(builtins).keys() - bound)


def _imported_names(nodes: list[ast.AST]) -> set[str]:
    aliases = (node for node in nodes if isinstance(node, ast.alias))
    return {alias.asname or alias.name.partition(".")[0] for alias in aliases}


def _keep_method_position(call: ast.Call, imported: set[str]) -> None:
    """In a chain over several lines, Python reports a method call at the method's name."""
    method = call.func
    if not isinstance(method, ast.Attribute) or method.lineno == method.end_lineno:
        return
    if any(isinstance(argument, ast.Starred) for argument in call.args):
        return
    if any(keyword.arg is None or sys.version_info < (3, 11) for keyword in call.keywords):
        return
    if sys.version_info >= (3, 11) and getattr(method.value, "id", None) in imported:
        return
    assert method.end_lineno is not None and method.end_col_offset is not None
    call.lineno = method.end_lineno
    call.col_offset = max(method.end_col_offset - len(method.attr), 0)


def _shown_path(path: str) -> str:
    relative = os.path.relpath(path, _START_FOLDER)
    return path if relative.startswith("..") else relative


def add_hooks(tree: ast.AST, path: str, *, is_whole_module: bool = True) -> None:
    """Rewrite a tree in place. Its sites are shown as `path:line`, and `path` need not be a file.

    A notebook's cell is not a whole module: another cell may have rebound a builtin's name.
    """
    nodes = list(_walk(tree))
    plain = _plain_builtins(nodes) if is_whole_module else {"super"}
    imported = _imported_names(nodes)
    shown_path = _shown_path(path) if os.path.isabs(path) else path
    sites: dict[int, int] = {}
    for call in nodes:
        if not isinstance(call, ast.Call) or getattr(call.func, "id", None) in plain:
            continue
        _keep_method_position(call, imported)
        line = call.func.end_lineno or call.lineno
        if line not in sites:
            sites[line] = hook.add_site(f"{shown_path}:{line}")
        name, site = ast.Name(HOOK_NAME, ast.Load()), ast.Constant(sites[line])
        hooked = ast.Call(name, [call.func, site], [])
        # At the start of the call, so that a debugger steps through the same lines as before.
        for added in (name, site, hooked):
            ast.copy_location(added, call)
        ast.copy_location(name, call.func).end_lineno = call.func.end_lineno
        call.func = hooked


def _nested_code(code: CodeType) -> dict[tuple[str, int], list[CodeType]]:
    nested: dict[tuple[str, int], list[CodeType]] = {}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            nested.setdefault((constant.co_name, constant.co_firstlineno), []).append(constant)
    return nested


def pair(rewritten: CodeType, original: CodeType) -> None:
    """Have the functions of rewritten code show the original as their `__code__`."""
    hook.remember_original(rewritten, original)
    originals = _nested_code(original)
    for key, group in _nested_code(rewritten).items():
        # Python 3.10 merges equal lambdas of one line, and does so on both sides alike.
        for inner, inner_original in zip(group, originals.get(key, ()), strict=False):
            pair(inner, inner_original)


@contextlib.contextmanager
def _warnings_muted(path: str) -> Iterator[None]:
    """Compiling the original has given the file's warnings already.

    `catch_warnings` would mute other threads too, and bring back warnings that show only once.
    """
    module = re.compile(re.escape(path.removesuffix(".py")) + "$")
    mute, filters = ("ignore", None, Warning, module, 0), vars(warnings)["filters"]
    filters.insert(0, mute)
    try:
        yield
    finally:
        with contextlib.suppress(ValueError):  # Another thread may have reset the filters.
            filters.remove(mute)


def instrument(source: bytes, original: CodeType) -> CodeType:
    """The module's code with hooks, or the original (and a line in the report) if that fails."""
    path = original.co_filename
    try:
        with _warnings_muted(path):
            tree = ast.parse(source, path)
            add_hooks(tree, path)
            rewritten = compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        hook.warn(f"Calls in {path} are not measured: {error}.")
        return original
    pair(rewritten, original)
    return rewritten


try:
    _START_FOLDER = os.getcwd()
except OSError:
    _START_FOLDER = os.sep
