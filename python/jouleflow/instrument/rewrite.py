"""Puts hooks into a module's syntax tree.

    f(x)            hook(f, site)(x)
    @f              @hook(f, site)
    for x in data   for x in hook(data, site)
    a @ b           hook(a, site) @ b
    a.w @= b        hook(a, site).w @= b
    a @= b          a = hook(a, site, b)

Each but the last means the same if the hook returns its first argument, which is what tracers see.
"""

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
from .scripts import note_script
from .traits import ITERATING_BUILTINS

# With underscores at both ends, a class does not mangle it.
HOOK_NAME = "__jouleflow__"

# Under `from __future__ import annotations` these become strings, which must read as written.
_ANNOTATION_FIELDS = frozenset({"annotation", "returns"})

# What the hook is asked for, in the low bits of the site's number. python/hook/call.c reads them.
_USES = _CALL, _LOOP, _OPERAND, _UPDATE = range(4)

_LITERALS = ast.Constant | ast.JoinedStr | ast.List | ast.Tuple | ast.Set | ast.Dict
_COMPREHENSIONS = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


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


def shown_path(path: str) -> str:
    """Reports get shared, so a file outside the working folder keeps only its own folder's name."""
    relative = os.path.relpath(path, _START_FOLDER)
    is_outside = relative.startswith(os.pardir + os.sep)
    return (
        os.path.join("...", *os.path.abspath(path).split(os.sep)[-2:]) if is_outside else relative
    )


def _name_in_sites(path: str) -> str:
    return shown_path(path) if os.path.isabs(path) else path


class _Rewriter:
    def __init__(self, nodes: list[ast.AST], file_name: str, is_whole_module: bool) -> None:
        self._plain = _plain_builtins(nodes) if is_whole_module else {"super"}
        self._imported = _imported_names(nodes)
        self._file_name = file_name
        self._sites: dict[int, int] = {}

    def rewrite(self, node: ast.AST) -> None:
        """Parents come before their children, and so see them as they were written."""
        if isinstance(node, ast.Call) and self._needs_hook(node):
            _keep_method_position(node, self._imported)
            line = node.func.end_lineno or node.lineno
            # At the start of the call, so that a debugger steps through the same lines as before.
            node.func = ast.copy_location(self._hooked(node.func, _CALL, line, node), node)
        elif isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
            node.left = self._hooked(node.left, _OPERAND, node.right.lineno, node.left)
        elif isinstance(node, ast.For | ast.comprehension):
            if not getattr(node, "is_async", False) and self._may_be_measured(node.iter):
                node.iter = self._hooked(node.iter, _LOOP, node.iter.lineno, node.iter)
        elif isinstance(node, ast.YieldFrom) and self._may_be_measured(node.value):
            node.value = self._hooked(node.value, _LOOP, node.lineno, node.value)
        for place, decorator in enumerate(decorators := getattr(node, "decorator_list", [])):
            # Of `@f(x)`, the call that is written counts.
            if not isinstance(decorator, ast.Call) and not self._is_plain(decorator):
                decorators[place] = self._hooked(decorator, _CALL, decorator.lineno, decorator)
        for field in ("body", "orelse", "finalbody"):
            statements = getattr(node, field, None)
            if isinstance(statements, list):
                statements[:] = map(self._rewrite_update, statements)

    def _rewrite_update(self, node: ast.stmt) -> ast.stmt:
        if not (isinstance(node, ast.AugAssign) and isinstance(node.op, ast.MatMult)):
            return node
        target = node.target
        if not isinstance(target, ast.Name):
            target.value = self._hooked(target.value, _OPERAND, node.lineno, target.value)
            return node
        current = ast.copy_location(ast.Name(target.id, ast.Load()), target)
        updated = self._hooked(current, _UPDATE, node.lineno, node)
        updated.args.append(node.value)
        return ast.copy_location(ast.Assign([target], updated), node)

    def _hooked(self, value: ast.expr, use: int, line: int, place: ast.AST) -> ast.Call:
        if line not in self._sites:
            self._sites[line] = hook.add_site(f"{self._file_name}:{line}")
        name = ast.copy_location(ast.Name(HOOK_NAME, ast.Load()), value)
        site = ast.copy_location(ast.Constant(self._sites[line] * len(_USES) + use), place)
        return ast.copy_location(ast.Call(name, [value, site], []), place)

    def _is_plain(self, function: ast.expr) -> bool:
        return getattr(function, "id", None) in self._plain

    def _needs_hook(self, call: ast.Call) -> bool:
        iterates = getattr(call.func, "id", None) in ITERATING_BUILTINS
        return not self._is_plain(call.func) or (
            iterates and any(map(self._may_be_measured, call.args))
        )

    def _may_be_measured(self, iterable: ast.expr) -> bool:
        if isinstance(iterable, ast.Call) and self._is_plain(iterable.func):
            return getattr(iterable.func, "id", None) in ("iter", "next", "getattr", "eval")
        return not isinstance(iterable, _LITERALS | _COMPREHENSIONS)


def _keep_hook_among_globals(tree: ast.Module, nodes: list[ast.AST]) -> None:
    """Functions of a module that replaces its `__builtins__` would not find the hook there."""
    stored = (node for node in nodes if isinstance(getattr(node, "ctx", None), ast.Store))
    names = (
        getattr(node, "id", None) or getattr(getattr(node, "slice", None), "value", None)
        for node in stored
    )
    if "__builtins__" not in names:
        return
    first = int(ast.get_docstring(tree) is not None)
    while getattr(tree.body[first], "module", None) == "__future__":
        first += 1
    kept = ast.Assign([ast.Name(HOOK_NAME, ast.Store())], ast.Name(HOOK_NAME, ast.Load()))
    tree.body.insert(first, ast.fix_missing_locations(ast.copy_location(kept, tree.body[first])))


def add_hooks(tree: ast.AST, path: str, *, is_whole_module: bool = True) -> None:
    """Rewrite a tree in place. Its sites are shown as `path:line`, and `path` need not be a file.

    A notebook's cell is not a whole module: another cell may have rebound a builtin's name.
    """
    nodes = list(_walk(tree))
    rewriter = _Rewriter(nodes, _name_in_sites(path), is_whole_module)
    for node in nodes:
        rewriter.rewrite(node)
    if isinstance(tree, ast.Module):
        _keep_hook_among_globals(tree, nodes)


def nested_code(code: CodeType) -> dict[tuple[str, int], list[CodeType]]:
    nested: dict[tuple[str, int], list[CodeType]] = {}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            nested.setdefault((constant.co_name, constant.co_firstlineno), []).append(constant)
    return nested


def pair(rewritten: CodeType, original: CodeType) -> None:
    """Have the functions of rewritten code show the original as their `__code__`."""
    hook.remember_original(rewritten, original)
    originals = nested_code(original)
    for key, group in nested_code(rewritten).items():
        # Python 3.10 merges equal lambdas of one line, and does so on both sides alike.
        for inner, inner_original in zip(group, originals.get(key, ()), strict=False):
            pair(inner, inner_original)


@contextlib.contextmanager
def warnings_muted(path: str) -> Iterator[None]:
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
        with warnings_muted(path):
            tree = ast.parse(source, path)
            add_hooks(tree, path)
            rewritten = compile(tree, path, "exec", dont_inherit=True)
    except (SyntaxError, ValueError, RecursionError) as error:
        hook.warn(f"Calls in {path} are not measured: {error}.")
        return original
    note_script(_name_in_sites(path), path, source)
    pair(rewritten, original)
    return rewritten


try:
    _START_FOLDER = os.getcwd()
except OSError:
    _START_FOLDER = os.sep
