"""Sends the user's code through the rewriter on each of the ways by which Python loads it."""

import functools
import os
import re
import runpy
import sys
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from types import CodeType, FrameType, FunctionType
from typing import Any, cast

from .names import LibraryNames
from .native import hook
from .rewrite import instrument

# `%run` calls the builtin `compile` from one of these, depending on IPython's version.
_IPYTHON_MODULES = ("IPython.core.interactiveshell", "IPython.utils.py3compat")

_INSTALLED_FOLDERS = frozenset({"site-packages", "dist-packages"})
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep


def is_users(path: str) -> bool:
    return not path.startswith(_STANDARD_LIBRARY) and _INSTALLED_FOLDERS.isdisjoint(
        path.split(os.sep)
    )


def _instrument_file(original: CodeType) -> CodeType:
    try:
        with open(original.co_filename, "rb") as file:
            return instrument(file.read(), original)
    except OSError:
        return original


def _hook_ipython(module_name: str) -> None:
    if module_name in sys.modules:
        from .cells import hook_ipython

        hook_ipython(sys.modules[module_name])


def _hook_imports(namer: LibraryNames) -> None:
    get_original = SourceFileLoader.get_code
    plain_steps = {step: getattr(SourceFileLoader, step) for step in ("source_to_code", "get_data")}

    def compiles_plainly(loader: SourceFileLoader) -> bool:
        """Type checkers such as typeguard change a module as they load it."""
        return all(getattr(type(loader), step) is plain for step, plain in plain_steps.items())

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        # This also keeps the .pyc cache as it would have been.
        code = get_original(self, fullname)
        name = fullname or self.name
        if name in _IPYTHON_MODULES:
            _hook_ipython(name)
        if not code or not is_users(self.path):
            return code
        if namer.disown_namesake(name, self.path):
            hook.forget_names()
        if namer.library_of(name):
            return code
        if compiles_plainly(self):
            return _instrument_file(code)
        hook.warn(f"Calls in {self.path} are not measured: its loader changes its code.")
        return code

    # Tracebacks and warnings skip the frames of importlib, and know them by their file name.
    importlib_file = get_original.__code__.co_filename
    get_code.__code__ = get_code.__code__.replace(co_filename=importlib_file)
    SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]


def _hook_run_path() -> None:
    """multiprocessing's spawn loads the main script of its children through `runpy.run_path`."""
    get_original = vars(runpy)["_get_code_from_file"]

    def get_code_from_file(*arguments: Any) -> Any:
        found = get_original(*arguments)
        code, *rest = found if isinstance(found, tuple) else (found,)
        if code.co_filename.endswith(".py") and is_users(code.co_filename):
            code = _instrument_file(code)
        return (code, *rest) if rest else code

    vars(runpy)["_get_code_from_file"] = get_code_from_file


def _leave_detour(path: str, run_module: FunctionType) -> None:
    """Undo the detour of `_hook_main_script`, and set the path up as the interpreter would."""
    vars(runpy)["_run_module_as_main"] = run_module
    sys.path_importer_cache[path] = None
    del sys.path[0]
    if not (sys.flags.isolated or getattr(sys.flags, "safe_path", False)):
        sys.path.insert(0, os.path.dirname(os.path.realpath(path)))


def _skips_first_line() -> bool:
    """Whether Python has the option -x, of which `sys.flags` says nothing."""
    options = sys.orig_argv[1 : -len(sys.argv)]
    return any(re.match(r"-[^-WX]*x", word) for word in options)


def _script_runner(path: str, leave_detour: Callable[[], None]) -> Callable[..., None]:
    try:
        with open(path, "rb") as file:
            source = file.read()
        if _skips_first_line():
            source = b"".join(source.partition(b"\n")[1:])
        code = compile(source, path, "exec", dont_inherit=True)
    except (OSError, SyntaxError, ValueError, RecursionError):
        # The interpreter will meet the same fault, and report it in its own words.
        raise ImportError from None

    def prepare() -> tuple[CodeType, dict[str, Any]]:
        leave_detour()
        main = vars(sys.modules["__main__"])
        main.update(__file__=path, __cached__=None, __loader__=SourceFileLoader("__main__", path))
        return instrument(source, code), main

    return functools.partial(hook.run_main, prepare)


def _notebook_runner(path: str, leave_detour: Callable[[], None]) -> Callable[..., None]:
    from . import notebook

    def run(*ignored: object) -> None:
        leave_detour()
        notebook.run(path)

    return run


def _hook_main_script() -> None:
    """`python script.py` compiles its script in C, past every import hook.

    But first it asks the path hooks whether the script is a zip file or a folder. If one claims it,
    it calls `runpy._run_module_as_main` instead, which for that one call is our own.
    """

    def claim_script(path: str) -> Any:
        if os.path.basename(path) != os.path.basename(sys.argv[0]) or not os.path.isfile(path):
            raise ImportError
        sys.path_hooks.remove(claim_script)
        run_module = cast(FunctionType, vars(runpy)["_run_module_as_main"])
        make_runner = _notebook_runner if path.lower().endswith(".ipynb") else _script_runner
        leave_detour = functools.partial(_leave_detour, path, run_module)
        vars(runpy)["_run_module_as_main"] = make_runner(path, leave_detour)
        return claim_script

    if os.path.isfile(sys.argv[0]):
        sys.path_hooks.append(claim_script)


def _hook_command(library_of: Callable[[str], str | None]) -> None:
    """`python -c CODE` has no such detour, so its first frame is caught as it starts, and run anew.

    That leaves two frames beneath the code, so it is done only if it names a measured library.
    """
    source = sys.orig_argv[-len(sys.argv)] if sys.argv[0] == "-c" else ""
    if sys.gettrace() or not any(map(library_of, re.findall(r"\w+", source))):
        return

    def catch_main(frame: FrameType, event: str, argument: object) -> None:
        if frame.f_back or frame.f_globals is not vars(sys.modules["__main__"]):
            return
        sys.settrace(None)
        code = instrument(os.fsencode(source), frame.f_code)
        if code is frame.f_code:
            return
        try:
            sys.call_tracing(exec, (code, frame.f_globals))
        except Exception as error:
            traceback = error.__traceback__ and error.__traceback__.tb_next
            sys.excepthook(type(error), error.with_traceback(traceback), traceback)
            raise SystemExit(1) from None
        raise SystemExit(0)

    # With -cCODE the word is not the code alone, and with -i there is a prompt to come back to.
    if not source.startswith("-") and not sys.flags.inspect:
        sys.settrace(catch_main)


def install(namer: LibraryNames) -> None:
    """The modules of the namer's libraries are left alone."""
    _hook_imports(namer)
    _hook_run_path()
    for name in _IPYTHON_MODULES:
        _hook_ipython(name)
    # `%%jouleflow` comes here long after the main program has begun.
    if "IPython" not in sys.modules:
        _hook_main_script()
        _hook_command(namer.library_of)
