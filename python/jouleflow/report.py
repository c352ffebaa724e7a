"""Recordings, and the reading of their reports."""

import ctypes
import json
import os
import weakref
from collections.abc import Mapping, Sequence
from pathlib import Path

from jouleflow._formats import Analysis
from jouleflow._library import Error, fallible, function, options_struct
from jouleflow.figures import Energy, Report, Row, Sensor, report_from

__all__ = ["Energy", "Recording", "Report", "Row", "Sensor", "open"]

_ReportOptions = options_struct(
    by=ctypes.c_char_p,
    where=ctypes.c_char_p,
    per=ctypes.c_char_p,
    from_s=ctypes.c_double,
    to_s=ctypes.c_double,
)
_RATES = ("carbon_intensity", "price", "currency", "pue")
_NO_RATES = (None,) * len(_RATES)
_FootprintOptions = options_struct(**dict.fromkeys(_RATES, ctypes.c_char_p))

_open = fallible(
    "jf_report_open_all", ctypes.c_void_p, ctypes.c_size_t, ctypes.c_void_p, ctypes.c_void_p
)
_check_footprint = fallible("jf_footprint_check", ctypes.c_void_p)
_set_footprint = fallible("jf_report_set_footprint", ctypes.c_void_p, ctypes.c_void_p)
_parse_seconds = fallible("jf_seconds_parse", ctypes.c_char_p, ctypes.c_void_p)
_free = function("jf_report_free", None, ctypes.c_void_p)


def _conditions(where: Mapping[str, object] | None) -> bytes:
    return "\n".join(f"{name}={value}" for name, value in (where or {}).items()).encode()


def _seconds(time: float | str | None) -> float:
    if not isinstance(time, str):
        return time or 0.0
    _parse_seconds(time.encode(errors="replace"), ctypes.byref(seconds := ctypes.c_double()))
    return seconds.value


class ReportAnalysis(Analysis):
    """A jf_report. The options are those of `Recording.report`."""

    formatter = fallible("jf_report_format", ctypes.c_void_p, ctypes.c_void_p, ctypes.c_void_p)

    def __init__(
        self,
        paths: Sequence[Path],
        by: str = "name",
        where: Mapping[str, object] | None = None,
        per: str | None = None,
        from_s: float | str | None = None,
        to_s: float | str | None = None,
        rates: Sequence[float | str | None] = _NO_RATES,
    ) -> None:
        if to_s is not None and _seconds(to_s) == 0:
            raise Error("a stretch that ends at the job's start is empty")
        super().__init__(paths)
        self._options = {
            "by": by.encode(),
            "where": _conditions(where),
            "per": None if per is None else per.encode(),
            "from_s": _seconds(from_s),
            "to_s": _seconds(to_s),
        }
        self._rates = {
            name: str(rate).encode(errors="replace")
            for name, rate in zip(_RATES, rates, strict=True)
            if rate is not None
        }
        _check_footprint(ctypes.byref(_FootprintOptions(**self._rates)))

    def _open(self) -> ctypes.c_void_p:
        handle, options = ctypes.c_void_p(), _ReportOptions(**self._options)
        names = (ctypes.c_char_p * len(self.paths))(*map(os.fsencode, self.paths))
        _open(names, len(self.paths), ctypes.byref(options), ctypes.byref(handle))
        _set_footprint(self.adopt(handle), ctypes.byref(_FootprintOptions(**self._rates)))
        return handle

    def adopt(self, handle: ctypes.c_void_p) -> ctypes.c_void_p:
        weakref.finalize(self, _free, handle).atexit = False
        self.handle = handle
        return handle

    def report(self) -> Report:
        return report_from(json.loads(self.text("json")), self.text("table"), self)


class Recording:
    """One `.jf` file, or several ranks, repeats or variants. Get one from `jouleflow.open`."""

    def __init__(self, path: Path, more_paths: Sequence[Path] = (), owner: object = None) -> None:
        self.path, self.paths, self._owner = path, (path, *more_paths), owner
        self._reports: dict[tuple[object, ...], Report] = {}

    @classmethod
    def with_report(cls, path: Path, handle: ctypes.c_void_p, owner: object) -> "Recording":
        """Takes over the jf_report by name. The owner of a temporary file is kept alive."""
        recording, analysis = cls(path, owner=owner), ReportAnalysis([path])
        analysis.adopt(handle)
        recording._keep(("name", b"", None, None, None, _NO_RATES), analysis)
        return recording

    def _keep(self, key: tuple[object, ...], analysis: ReportAnalysis) -> None:
        analysis.owners.append(self._owner)
        self._reports[key] = analysis.report()

    def report(
        self,
        by: str = "name",
        where: Mapping[str, object] | None = None,
        *,
        per: str | None = None,
        from_s: float | str | None = None,
        to_s: float | str | None = None,
        carbon_intensity: float | None = None,
        price: float | None = None,
        currency: str | None = None,
        pue: float | None = None,
    ) -> Report:
        """The joules for each name, call site ("site") or operator type ("type"), or as a "tree".
        With "phase" or "epoch", the rows are those of training; with "rank" or "node", those of
        a job on a cluster.

        `where={"n": 1000}` keeps only those runs of a sweep. `per="tokens"` adds the joules for
        each thing counted, and `per="requests=500"` for each of the 500 that you say a run served.
        `from_s` and `to_s` keep a stretch: in seconds from the job's start, or texts like "1.5m".
        `carbon_intensity` (g CO2e per kWh), `price` (per kWh), `currency` and `pue` add a
        `footprint`.
        """
        rates = carbon_intensity, price, currency, pue
        key = by, _conditions(where), per, from_s, to_s, rates
        if key not in self._reports:
            self._keep(key, ReportAnalysis(self.paths, by, where, per, from_s, to_s, rates))
        return self._reports[key]

    def runs_csv(self, where: Mapping[str, object] | None = None, *, per: str | None = None) -> str:
        """One row for each run, as from `jouleflow report --format runs`."""
        return self.report(where=where, per=per).format("runs")


def open(path: str | os.PathLike[str], *more_paths: str | os.PathLike[str]) -> Recording:
    """Read recordings, or folders of them. Raises `jouleflow.Error` if they cannot be read."""
    recording = Recording(Path(path).absolute(), [Path(p).absolute() for p in more_paths])
    recording.report()
    return recording
