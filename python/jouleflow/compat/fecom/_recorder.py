"""Measuring the calls of a patched script, and getting their records into its experiment files.

One meter runs from the first call on, unless the process is measured already. Each batch of calls
has a second meter that joins it, and whose samples become the records when the batch is written.
"""

import atexit
import collections
import os
import sys
import tempfile
import threading
import time
import weakref
from dataclasses import dataclass
from pathlib import Path

from jouleflow._labels import label_of, measuring
from jouleflow._library import Error
from jouleflow.compat.fecom import _native
from jouleflow.compat.fecom._experiment_file import append_records
from jouleflow.compat.fecom._sizes import pickled_bytes

# Writing after every call, and pickling every argument, would slow a hot loop a thousandfold. Each
# may take this long, and this share of the time beyond it.
_FREE_S = 2.0
_SHARE = 0.05

# FECoM gives up on a name at its first call that is shorter than a sample.
_SHORT_NS = 500_000_000
_MOST_SHORT_CALLS = 1000


class OpenCall(dict[str, int]):
    """FECoM's `start_times`. Its span also ends if it is dropped, as after an exception."""

    def __init__(self, name: str) -> None:
        self.name, self.process_id = name, os.getpid()
        self.label = label_of(name)
        self.span = _native.span_begin(self.label)
        self.start_ns = time.monotonic_ns()
        super().__init__(start_time_execution=time.time_ns())

    def close(self) -> None:
        span, self.span = self.span, 0
        if span and self.process_id == os.getpid():
            _native.span_end(span)

    def __del__(self) -> None:
        if not sys.is_finalizing():
            self.close()


@dataclass
class _NameHistory:
    short_calls: int = 0
    calls_s: float = 0
    sizing_s: float = 0


class _Recorder:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._sampler: _native.ScratchMeter | None = None
        self._batch: _native.ScratchMeter | None = None
        self._open: weakref.WeakValueDictionary[int, OpenCall] = weakref.WeakValueDictionary()
        self._ended: dict[Path, list[_native.Call]] = {}
        self._names: dict[str, _NameHistory] = collections.defaultdict(_NameHistory)
        self._said: set[str] = set()
        self._started_s: float | None = None
        self._writing_s = 0.0
        self._unix_offset_ns = time.time_ns() - time.monotonic_ns()

    def begin(self, name: str) -> OpenCall:
        with self._lock:
            if self._started_s is None:
                self._started_s = time.monotonic()
                self._finish_at_exit()
            if not measuring():  # The meter that the batch joined has stopped.
                self.flush()
            if self._batch is None:
                if not measuring():
                    self._sampler = _native.ScratchMeter()
                self._batch = _native.ScratchMeter()
            call = OpenCall(name)
            self._open[id(call)] = call
        return call

    def end(
        self,
        call: OpenCall,
        name: str,
        path: Path | None,
        arguments: tuple[object, object, object],
        may_skip: bool,
    ) -> None:
        end_ns = time.monotonic_ns()
        call.close()
        with self._lock:
            if self._open.pop(id(call), None) is None:  # It has ended before, or began in a parent.
                return
            history = self._names[name]
            history.calls_s += (end_ns - call.start_ns) / 1e9
            is_short = end_ns - call.start_ns < _SHORT_NS
            history.short_calls += is_short
            if may_skip and is_short and history.short_calls > _MOST_SHORT_CALLS:
                self._say(f"{name} has had {_MOST_SHORT_CALLS} short calls; later ones are skipped")
                return
            sizes = self._size(call, history, arguments)
            if path is not None:
                text, thread_id = name.encode(errors="replace"), threading.get_native_id()
                record = _native.Call(text, call.start_ns, end_ns, thread_id, *sizes)
                self._ended.setdefault(path.absolute(), []).append(record)
            elapsed_s = time.monotonic() - (self._started_s or 0)
            if self._writing_s < _FREE_S + _SHARE * elapsed_s:
                self.flush()

    def _size(
        self, call: OpenCall, history: _NameHistory, arguments: tuple[object, object, object]
    ) -> list[int]:
        if history.sizing_s >= _FREE_S + _SHARE * history.calls_s:
            return [-1] * len(arguments)
        started_s = time.monotonic()
        sizes = [pickled_bytes(argument) for argument in arguments]
        history.sizing_s += time.monotonic() - started_s
        if any(sizes[:2]):
            _native.note_arguments(call.label, sum(size or 0 for size in sizes[:2]), None, 1)
        return [-1 if size is None else size for size in sizes]

    def flush(self) -> None:
        with self._lock:
            # The work of writing would count as part of an open call.
            if self._batch is None or self._open:
                return
            started_s = time.monotonic()
            batch, ended = self._batch, self._ended
            self._batch, self._ended = None, {}
            try:
                batch.stop()
                for path, calls in ended.items():
                    self._store(path, batch.records(calls, self._unix_offset_ns))
            finally:
                batch.discard()
            self._writing_s += time.monotonic() - started_s

    def _store(self, path: Path, records: str) -> None:
        if '"estimated": true' in records:
            self._say(
                "no CPU sensor could be read, so the CPU's joules in the experiment file are an "
                "estimate from CPU time; `jouleflow sensors` says why"
            )
        try:
            append_records(path, records)
        except (Error, OSError, ValueError) as error:
            spare = Path(tempfile.gettempdir(), f"jouleflow-{os.getpid()}-{path.name}")
            append_records(spare, records)
            self._say(f"cannot add to {path} ({error}), so the new records are in {spare}")

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            print(f"jouleflow: {message}", file=sys.stderr)

    def _finish_at_exit(self) -> None:
        atexit.register(self._finish, os.getpid())
        # The workers of multiprocessing leave without running those.
        if util := sys.modules.get("multiprocessing.util"):
            util.Finalize(None, self._finish, (os.getpid(),), exitpriority=0)

    def _finish(self, owner_id: int) -> None:
        if os.getpid() != owner_id:
            return
        with self._lock:
            self._open.clear()
            try:
                self.flush()
            except Error as error:
                self._say(f"the last calls have no records: {error}")
            finally:
                sampler, self._sampler = self._sampler, None
                if sampler:
                    sampler.discard()


recorder = _Recorder()


def _start_afresh() -> None:
    global recorder
    recorder = _Recorder()


os.register_at_fork(after_in_child=_start_afresh)


def flush() -> None:
    """Write the records that are waiting, unless a call is open. This also happens at exit."""
    recorder.flush()
