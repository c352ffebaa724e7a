"""The Python reference against the installed package."""

import dataclasses
import importlib
import inspect
import pkgutil
import re

import jouleflow as jf
from support.commands import ROOT
from support.manual import PAGES, code_spans, table_rows

MODULES_WITH_ALL = "ops", "monitor", "plan", "tuning", "onnx_backend"
MODULES_OF_FIGURES = "figures", "cluster", "comparison"
MADE_BY_USERS = jf.Meter, jf.span, jf.Session, jf.Graph, jf.MonitorOptions
NAME = re.compile(r"(jf|jouleflow)?(\.[\w.]+)(\(.*\))?")


def members(kind):
    """Its public attributes, without those that a public base class has."""
    found = set()
    for base in kind.__mro__:
        if base is kind or base.__module__.startswith("jouleflow._"):
            found |= set(vars(base)) | set(re.findall(r"self\.(\w+)(?=[\w., ]* = )", source(base)))
            annotations = inspect.get_annotations(base).items()
            found |= {name for name, to in annotations if not isinstance(to, dataclasses.InitVar)}
    return {name for name in found if not name.startswith("_")}


def source(kind):
    return "" if issubclass(kind, tuple) else inspect.getsource(kind)


def signature(function):
    """As the reference spells it, or None for what the user does not call."""
    is_function = callable(function) and not inspect.isclass(function)
    if not is_function and function not in MADE_BY_USERS:
        return None
    bare = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return str(inspect.Signature(bare)).replace("'", '"')


def title(owner, name):
    """One name for each thing, wherever it is imported from."""
    if inspect.isclass(owner):
        return f"{owner.__qualname__}.{name}"
    thing = getattr(owner, name)
    return thing.__qualname__ if inspect.isclass(thing) else f"{owner.__name__}.{name}"


def public():
    places = [(jf, name) for name in jf.__all__]
    for module in (importlib.import_module(f"jouleflow.{name}") for name in MODULES_WITH_ALL):
        places += [(module, name) for name in module.__all__ if name not in jf.__all__]
    for module in (importlib.import_module(f"jouleflow.{name}") for name in MODULES_OF_FIGURES):
        own = inspect.getmembers(module, dataclasses.is_dataclass)
        places += [(module, name) for name, kind in own if kind.__module__ == module.__name__]
    classes = filter(inspect.isclass, [getattr(*place) for place in places])
    places += [(kind, name) for kind in classes for name in members(kind)]
    return {(title(*place), signature(getattr(*place, None))) for place in places}


def documented():
    """A name with a leading dot belongs to the last class or module that began a row. Arguments
    that stand alone are those of each name in the row."""
    found, owner = set(), None
    for first, *others in table_rows(ROOT / "docs/reference/python.md"):
        spans = first + [span for cell in others for span in cell if span[0] in ".("]
        shared = next((span for span in spans if span[0] == "("), None)
        for package, path, arguments in (m.groups() for m in map(NAME.fullmatch, spans) if m):
            if not package:
                found.add((title(owner, path[1:]), arguments or shared))
                continue
            module, _, name = f"jouleflow{path}".rpartition(".")
            owner = pkgutil.resolve_name(f"jouleflow{path}")
            if not inspect.ismodule(owner) or name in jf.__all__:
                found.add((title(pkgutil.resolve_name(module), name), arguments))
    return found


def test_it_has_each_public_name_with_its_arguments_and_no_other():
    assert documented() == public()


def test_the_manual_names_nothing_that_the_package_lacks():
    spans = (span for page in PAGES for span in code_spans(page))
    for path in {match[1] for span in spans if (match := re.match(r"jf\.([\w.]*\w)", span))}:
        assert pkgutil.resolve_name(f"jouleflow.{path}") is not None
