"""Answers the C hook, which asks once about each callable or type and keeps the answer."""

import functools
from collections.abc import Iterable
from types import FunctionType

from . import compilers, traits
from .arguments import ArgumentReader
from .names import LibraryNames
from .native import hook
from .passive import attribute_of, class_paths, definer_of, member_of, text_of
from .torch_ops import ModuleNames
from .traits import Answer, answer, answer_for_call
from .versions import Versions

# Answers of `about_calls_of_type`, which python/hook/names.c knows by value.
_ASK_EACH_OBJECT, _ASK_EACH_METHOD, _ASK_EACH_TIME = range(3)


def _is_container(kind: type) -> bool:
    """A loop over an array or a list of layers only indexes it, in less time than a span takes."""
    return issubclass(kind, tuple) or any(
        definer_of(kind, member) for member in ("__setitem__", "__array__")
    )


def _numpy_defers(left: type, right: type) -> bool:
    """NumPy's rule for leaving an operator to the right operand."""
    if "numpy.ndarray" not in class_paths(left):
        return False
    if definer_of(right, "__array_ufunc__"):
        return member_of(right, "__array_ufunc__") is None
    priority = member_of(right, "__array_priority__")
    return type(priority) in (int, float) and priority > 0


def _is_reflected(left: type, right: type) -> bool:
    """Whether `__rmatmul__` will do the work. The span needs its name before either is tried."""
    reflected = member_of(right, "__rmatmul__")
    if reflected is None or left is right:
        return False
    overrides = type.__subclasscheck__(left, right) and (
        reflected is not member_of(left, "__rmatmul__")
    )
    return overrides or member_of(left, "__matmul__") is None or _numpy_defers(left, right)


class Namer(LibraryNames):
    def __init__(self, libraries: Iterable[str]) -> None:
        super().__init__(libraries)
        self.about_arguments = ArgumentReader().describe
        self.about_module = ModuleNames().answer
        self._versions = Versions()

    def note_all_versions(self, libraries: Iterable[str] = ()) -> None:
        """For the end of a recording, which need not be this process's first."""
        Versions().note_imported([*self._libraries, *libraries], reads_folders=True)

    def about_call(self, function: object) -> Answer | None:
        # As the job goes, since one that is killed never comes to its end.
        self._versions.note_imported(self._libraries)
        iterating = traits.ITERATING_BY_ID.get(id(function))
        if iterating:
            return answer("", iterating)
        return answer_for_call(compilers.compiled_module_name(function) or self.name(function))

    def about_calls_of_type(self, instance: object) -> Answer | int | None:
        """The answer for every call of such an object, or how to go on if each has its own."""
        kind = type(instance)  # `isinstance` would ask a proxy for its `__class__`.
        if compilers.is_compiled_module_class(kind):
            return _ASK_EACH_OBJECT
        if text_of(kind, "__name__") == "nb_bound_method":
            return _ASK_EACH_METHOD
        if not (issubclass(kind, functools.partial) or text_of(instance, "__name__")):
            return answer_for_call(self.instance_name(instance))
        # The cache would keep alive an object with slots, or the owner of one that is bound.
        has_only_slots = "__slots__" in vars(kind) and not kind.__weakrefoffset__
        is_bound = attribute_of(instance, "__self__") is not None
        return _ASK_EACH_TIME if has_only_slots or is_bound else _ASK_EACH_OBJECT

    def about_loop(self, kind: type) -> Answer | None:
        """The name to which the hook adds `.__iter__` and `.__next__`."""
        member = "__next__" if definer_of(kind, "__next__") else "__iter__"
        method = member_of(kind, member)
        if method is None or _is_container(kind):
            return None
        if "tqdm.std.tqdm" in class_paths(kind):
            return answer("", traits.PROGRESS_BAR)
        # The user's own method has hooks. Another package's, in a subclass of a loader, has none.
        classes = () if hook.is_users(method) else kind.__mro__
        name = next(filter(None, (self.member_name(base, member) for base in classes)), None)
        if name:
            return answer_for_call(name.removesuffix(f".{member}"))
        may_delegate = member == "__iter__" and type(method) is FunctionType
        return answer("", traits.MAY_DELEGATE) if may_delegate else None

    def about_product(self, left: type, right: type) -> Answer | None:
        if _is_reflected(left, right):
            return answer_for_call(self.member_name(right, "__rmatmul__"))
        return answer_for_call(self.member_name(left, "__matmul__"))

    def about_product_in_place(self, left: type, right: type) -> Answer | None:
        if definer_of(left, "__imatmul__"):
            return answer_for_call(self.member_name(left, "__imatmul__"))
        return self.about_product(left, right)
