"""A span needs its name as it begins, and scripts of FECoM's early patcher give it at the end."""

import ast
import functools
import linecache
from types import FrameType


def _keyword(statement: ast.AST, name: str) -> ast.expr | None:
    call = getattr(statement, "value", None)
    keywords = call.keywords if isinstance(call, ast.Call) else []
    return next((keyword.value for keyword in keywords if keyword.arg == name), None)


@functools.cache
def _names_by_line(file_name: str) -> dict[int, str]:
    try:
        tree = ast.parse("".join(linecache.getlines(file_name)))
    except (SyntaxError, ValueError):
        return {}
    names = {}
    for node in ast.walk(tree):
        for _, block in ast.iter_fields(node):
            assigned_at = {}
            for statement in block if isinstance(block, list) else []:
                if isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name):
                    assigned_at[statement.targets[0].id] = statement.lineno
                started = getattr(_keyword(statement, "start_times"), "id", None)
                name = getattr(_keyword(statement, "function_to_run"), "value", None)
                if started in assigned_at and isinstance(name, str):
                    names[assigned_at[started]] = name
    return names


def name_given_later(caller: FrameType) -> str | None:
    """The `function_to_run` of the call that takes this line's result as its `start_times`."""
    return _names_by_line(caller.f_code.co_filename).get(caller.f_lineno)
