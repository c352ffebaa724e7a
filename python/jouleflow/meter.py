"""Measuring a block of code from inside the program."""

import ctypes
import os
import shutil
import sys
import tempfile
import warnings
import weakref
from collections.abc import Callable, Iterable
from pathlib import Path

from jouleflow._library import (
    Error,
    SystemRefusal,
    fallible,
    function,
    options_struct,
    positive_count,
)
from jouleflow._progress import Progress, with_progress
from jouleflow.report import Recording, Report
from jouleflow.so_far import KINDS, EnergySoFar, energy_of_meter

_DEFAULT_SETTLE_S = 60.0

MeterOptions = options_struct(
    period_s=ctypes.c_double,
    required_kinds=ctypes.c_uint,
    job_is_children=ctypes.c_bool,
    program=ctypes.c_char_p,
    rest_name=ctypes.c_char_p,
    settle_s=ctypes.c_double,
    progress=Progress,
    progress_context=ctypes.c_void_p,
    ignore_calibration=ctypes.c_bool,
    label=ctypes.c_char_p,
    script=ctypes.c_char_p,
    process_id=ctypes.c_int,
    gpus=ctypes.c_char_p,
    is_one_of_many_nodes=ctypes.c_bool,
    ignores_launcher=ctypes.c_bool,
    max_bytes=ctypes.c_uint64,
)

_start = fallible("jf_meter_start", ctypes.c_char_p, ctypes.c_void_p, ctypes.c_void_p)
_stop = fallible("jf_meter_stop", ctypes.c_void_p, ctypes.c_void_p)
_discard = function("jf_meter_discard", None, ctypes.c_void_p)
_free = function("jf_meter_free", None, ctypes.c_void_p)
_path = function("jf_meter_path", ctypes.c_char_p, ctypes.c_void_p)
_trouble = function("jf_meter_trouble", ctypes.c_char_p, ctypes.c_void_p)
_energy_environment = function("jf_meter_energy_environment", ctypes.c_char_p, ctypes.c_void_p)


def _gpu_list(gpus: str | int | Iterable[str | int] | None) -> bytes | None:
    if gpus is None:
        return None
    if isinstance(gpus, str) or not isinstance(gpus, Iterable):
        return os.fsencode(str(gpus))
    return os.fsencode(",".join(map(str, gpus)) or "none")


def _byte_limit(max_bytes: float | None) -> int:
    if max_bytes is not None and not max_bytes >= 1:
        raise Error(f"max_bytes must be a positive number of bytes, not {max_bytes!r}")
    return int(min(max_bytes or 0, 2**63))


def _warn(trouble: bytes | str | None) -> None:
    if trouble:
        warnings.warn(os.fsdecode(trouble), RuntimeWarning, stacklevel=3)


def _remove_folder(folder: str, owner_id: int) -> None:
    if os.getpid() == owner_id:
        shutil.rmtree(folder, ignore_errors=True)


class _TemporaryFolder:
    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="jouleflow-")
        weakref.finalize(self, _remove_folder, self.path, os.getpid())


BEFORE_STOPPING: list[Callable[[], None]] = []
"""For those who hold figures that the recording should have."""


class Meter:
    """Records the sensors and the spans of a `with` block.

    >>> with jf.Meter("run.jf") as meter:
    ...     with jf.span("load"):
    ...         data = load()
    >>> print(meter.report())

    With no path, the recording lasts as long as the meter or a report of it. `require_sensors`
    lists kinds, such as "cpu", for which an estimate will not do. Under `jouleflow run`, or inside
    another meter, this one joins that recording and keeps its own stretch of it.

    `settle=True` first waits up to 60 s for steady power and temperature, and a number sets that
    limit in seconds. `calibration=False` ignores what `jouleflow calibrate` stored.

    `label` names the variant, for a table across recordings. `gpus` chooses the cards in the total:
    "all", "none", or their numbers or UUIDs.

    With `pid`, it records that running process and its descendants, such as a server, and not this
    one. The spans and counts of the block are still recorded.

    Under mpirun, srun or torchrun, "run.jf" means "run.RANK.jf", which `path` then gives.

    `phases=True` finds the phases and epochs of training from then on, as `jouleflow run` does.

    Past `max_bytes`, 100 MB by default, the recording keeps sums in place of single spans. One that
    cannot be written gives a warning, and never ends the program.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        period_s: float = 0.01,
        require_sensors: Iterable[str] = (),
        settle: bool | float = False,
        calibration: bool = True,
        label: str = "",
        pid: int | None = None,
        gpus: str | int | Iterable[str | int] | None = None,
        phases: bool = False,
        max_bytes: float | None = None,
    ) -> None:
        required = {require_sensors} if isinstance(require_sensors, str) else set(require_sensors)
        if unknown := required.difference(KINDS):
            raise Error(f"no sensor is of the kind {min(unknown)!r}; the kinds are {KINDS}")
        self._folder = None
        if path is None:
            self._folder = _TemporaryFolder()
            path = Path(self._folder.path, "run.jf")
        self.path = self._given_path = Path(path).absolute()
        program = Path(sys.argv[0]).name if sys.argv[0:1] != ["-c"] else ""
        self._is_of_self = pid in (None, os.getpid())
        self._options = MeterOptions(
            period_s=period_s,
            required_kinds=sum(1 << KINDS.index(kind) for kind in required),
            program=os.fsencode(program) if self._is_of_self else None,
            rest_name=b"(python)" if self._is_of_self else None,
            settle_s=_DEFAULT_SETTLE_S if settle is True else settle,
            ignore_calibration=not calibration,
            label=os.fsencode(label),
            script=os.fsencode(getattr(sys.modules.get("__main__"), "__file__", None) or "."),
            process_id=positive_count("pid", pid),
            gpus=_gpu_list(gpus),
            max_bytes=_byte_limit(max_bytes),
        )
        self._handle = ctypes.c_void_p()
        self._owner_id = 0
        self._variable = ""
        self._finds_phases = phases
        self._recording: Recording | None = None
        self._no_report = "a meter has a report only after its `with` block"

    def __enter__(self) -> "Meter":
        if self._handle:
            raise Error("this meter is already running")
        self._recording, self._owner_id = None, os.getpid()
        # Loaded here, so that neither `import jouleflow` nor the measured block pays for it.
        from jouleflow.instrument import note_versions, start

        self._note_versions = note_versions if self._is_of_self else lambda: None
        try:
            if self._options.settle_s:
                with_progress(self._start_with)
            else:
                self._start_with(Progress())
            if self._finds_phases:
                start(hook_loading=False)
            _warn(_trouble(self._handle))
        except SystemRefusal as refusal:
            self._no_report = f"nothing was recorded: {refusal}"
            _warn(f"{refusal}; the block runs without being measured")
            return self
        except BaseException:
            # Ctrl-C may have come just as the meter started.
            handle, self._handle = self._handle, ctypes.c_void_p()
            _discard(handle)
            raise
        self._offer_energy_to_children()
        return self

    def _offer_energy_to_children(self) -> None:
        """A spawned worker inherits nothing but the environment."""
        name, address = _energy_environment(self._handle).decode().split("=")
        if name not in os.environ:
            self._variable, os.environ[name] = name, address

    def _start_with(self, progress: object) -> None:
        self._options.progress = progress
        path = os.fsencode(self._given_path)
        _start(path, ctypes.byref(self._options), ctypes.byref(self._handle))
        self.path = Path(os.fsdecode(_path(self._handle)))

    def __exit__(self, *exception: object) -> None:
        handle, self._handle = self._handle, ctypes.c_void_p()
        if not handle or os.getpid() != self._owner_id:
            return
        if self._variable:
            os.environ.pop(self._variable, None)
            self._variable = ""
        report = ctypes.c_void_p()
        said, trouble = _trouble(handle), None
        try:
            for finish in (*BEFORE_STOPPING, self._note_versions):
                finish()
            _stop(handle, ctypes.byref(report))
            self._recording = Recording.with_report(self.path, report, self._folder)
            trouble = _trouble(handle)
        except Error as error:
            # What follows the block, such as saving the model, matters more than its figures.
            self._recording, trouble = Recording(self.path, owner=self._folder), str(error)
        finally:
            _free(handle)
        _warn(trouble if trouble != said else None)

    def energy(self) -> EnergySoFar | None:
        """Like `jouleflow.energy`, but from the start of this block; None outside it."""
        return energy_of_meter(self._handle)

    def report(
        self,
        by: str = "name",
        *,
        per: str | None = None,
        from_s: float | str | None = None,
        to_s: float | str | None = None,
        carbon_intensity: float | None = None,
        price: float | None = None,
        currency: str | None = None,
        pue: float | None = None,
    ) -> Report:
        """The report of the finished block; see `Recording.report`."""
        if self._recording is None:
            raise Error(self._no_report)
        return self._recording.report(
            by,
            per=per,
            from_s=from_s,
            to_s=to_s,
            carbon_intensity=carbon_intensity,
            price=price,
            currency=currency,
            pue=pue,
        )
