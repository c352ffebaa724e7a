"""bzCompute's error, which here can be raised."""

import time

from jouleflow._library import Error


class Exception(Error):
    def __init__(self, cause: str = "Unknown Cause", log: bool = False) -> None:
        super().__init__(cause)
        self.cause, self.time = cause, time.time()
