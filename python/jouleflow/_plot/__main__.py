"""The half of `jouleflow plot` that draws. The JSON of the charts comes on standard input."""

import json
import sys
from pathlib import Path

from jouleflow._library import Error
from jouleflow._plot import plot

EXIT_FAILED = 2


def main(output: str, charts: str, most_rows: str, width_in: str) -> int:
    try:
        data = json.load(sys.stdin.buffer)
        plot(data, Path(output), [charts] if charts else [], int(most_rows), float(width_in))
    except (Error, ModuleNotFoundError, OSError) as error:
        print(f"jouleflow: {error}", file=sys.stderr)
        return EXIT_FAILED
    for warning in data["report"]["warnings"]:
        shown = "".join(character if character.isprintable() else "?" for character in warning)
        print(f"jouleflow: warning: {shown}", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
