"""Running graphs of text."""

from jouleflow.compat.pycompute.runtime.session import SequentialSession


class StringSession(SequentialSession):
    """Either kind of session runs text and numbers alike."""
