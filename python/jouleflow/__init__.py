"""See where the joules go in deep-learning code, then spend fewer."""

from typing import TYPE_CHECKING, Any

from jouleflow._library import Error, __version__

if TYPE_CHECKING:
    from jouleflow.session import Session

__all__ = ["Error", "Session", "__version__"]


def __getattr__(name: str) -> Any:
    # Every measured process imports this package, and must not pay for NumPy unless it wants it.
    if name == "Session":
        from jouleflow.session import Session

        return Session
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
