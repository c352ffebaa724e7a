"""The page of a recording of 10 million spans: its size, and how long it takes to write and open.

The argument is the program bench_overhead, which makes the recording. Exits with 1 if the page is
over 10 MB, takes over 2 s to open in headless Chromium, or logs an error there.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.browser import Page, chromium

JOULEFLOW = Path(sys.executable).with_name("jouleflow")
MOST_MEGABYTES, MOST_OPENING_S = 10, 2
OPENINGS = 5


def opening_seconds(path: Path) -> float:
    """From the start of loading until the charts are drawn, in a new browser."""
    with chromium() as driver:
        page = Page(driver, path)
        seconds: float = page.wait_for_drawing()
        if errors := page.console():
            sys.exit(f"the page logged errors: {errors}")
        if not page.charts("power"):
            sys.exit("the page has no timeline")
    return seconds


def measure(maker: Path, names: int, folder: Path) -> bool:
    subprocess.run([maker, str(names)], cwd=folder, check=True)
    page = folder / "long.html"
    began_s = time.monotonic()
    subprocess.run(
        [JOULEFLOW, "report", folder / "long.jf", "--format=html", "-o", page], check=True
    )
    writing_s = time.monotonic() - began_s
    megabytes = page.stat().st_size / 1e6
    openings_s = [opening_seconds(page) for _ in range(OPENINGS)]
    opening_s = statistics.median(openings_s)
    print(
        f"{names:5} {megabytes:7.2f} MB {writing_s:8.1f} s"
        f" {opening_s:12.2f} s {max(openings_s):6.2f} s",
        flush=True,
    )
    return megabytes < MOST_MEGABYTES and opening_s <= MOST_OPENING_S


def main() -> int:
    maker = Path(sys.argv[1]).absolute()
    print(f"10 million spans; the limits are {MOST_MEGABYTES} MB, and {MOST_OPENING_S} s to open")
    print("names       size   to write   open: median     most")
    passed = True
    for names in (200, 5000):
        with tempfile.TemporaryDirectory() as folder:
            passed &= measure(maker, names, Path(folder))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
