"""See where the joules go in deep-learning code, then spend fewer."""

from jouleflow._library import Error, __version__

__all__ = ["Error", "__version__"]
