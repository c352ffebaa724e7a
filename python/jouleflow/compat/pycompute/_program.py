"""Runs nodes: each stretch of built-in operations as a graph, and Python's in between."""

import copy
import itertools
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

import jouleflow as jf
from jouleflow.compat.pycompute._nodes import NOT_KEPT, Computed, Node, postorder
from jouleflow.compat.pycompute.graph import Operation, constant, placeholder
from jouleflow.session import MapError

Values = dict[Node, Any]

_MOST_SESSIONS = 8
_NUMBERS = (bool, int, float)


class Kernel(Operation):
    """An operation that the engine has."""

    _build: Callable[..., jf.Value]

    def compute(self, *inputs: Any) -> Any:
        sources = [Node(f"input {index}", {}) for index in range(len(inputs))]
        alone, values = copy.copy(self), dict(zip(sources, inputs, strict=True))
        alone.inputs = sources
        _Stretch([alone], {alone}).run(values)
        return values[alone]


def _is_built_in(node: Node) -> bool:
    return type(node).compute is Kernel.compute


def _is_fixed(node: Node) -> bool:
    return isinstance(node, constant)


class _Stretch:
    """What Python hands it can be of any type and shape, so it has a session for each."""

    def __init__(self, nodes: list[Any], wanted: set[Node]) -> None:
        self._nodes, inside = nodes, set(nodes)
        sources = dict.fromkeys(one for node in nodes for one in node.inputs if one not in inside)
        self._constants = list(filter(_is_fixed, sources))
        fed = itertools.filterfalse(_is_fixed, sources)
        self._fed = {f"input {index}": node for index, node in enumerate(fed)}
        self._outputs = [node for node in nodes if node in wanted]
        self._sessions: dict[object, tuple[jf.Session, list[Any]]] = {}

    def _make_session(self, values: Values, feeds: Mapping[str, Any]) -> jf.Session:
        graph = jf.Graph()
        made = {node: graph.constant(values[node]) for node in self._constants}
        for name, node in self._fed.items():
            made[node] = graph.placeholder(name, feeds[name].shape, feeds[name].dtype)
        names = set[str]()
        for node in self._nodes:
            operands = [made[one] for one in node.inputs]
            # As in NumPy, a number of Python's takes the other operand's dtype.
            for index, one in enumerate(node.inputs):
                if type(values.get(one)) in _NUMBERS:
                    other: Any = operands[index - 1].dtype
                    operands[index] = operands[index].astype(np.result_type(other, values[one]))
            label = None if str(node.name) in names else str(node.name) or None
            names.add(str(node.name))
            try:
                made[node] = type(node)._build(*operands, name=label)
            except jf.Error as error:
                raise jf.Error(f'operation "{node.name}": {error}') from None
        for index, node in enumerate(self._outputs):
            graph.output(f"output {index}", made[node])
        return jf.Session(graph)

    def _prepare(self, values: Values) -> tuple[jf.Session, dict[str, Any]]:
        feeds = {name: np.asarray(values[node]) for name, node in self._fed.items()}
        constants = list(map(values.__getitem__, self._constants))
        key = (
            *map(id, constants),
            *[(array.dtype, array.shape) for array in feeds.values()],
            *[type(values[node]) for node in self._fed.values()],
        )
        if (entry := self._sessions.get(key)) is None:
            if len(self._sessions) >= _MOST_SESSIONS:
                self._sessions.clear()
            # While the constants are kept, nothing else can have their ids.
            entry = self._sessions[key] = self._make_session(values, feeds), constants
        return entry[0], feeds

    def _keep(self, values: Values, outputs: Mapping[str, Any]) -> None:
        for node, array in zip(self._outputs, outputs.values(), strict=True):
            values[node] = array if array.ndim else array[()]

    def run(self, values: Values) -> None:
        session, feeds = self._prepare(values)
        self._keep(values, session.run(feeds))

    def map(self, replicas: dict[int, Values], workers: int) -> dict[int, jf.Error]:
        batches: dict[jf.Session, dict[int, Any]] = {}
        errors = {}
        for index, values in replicas.items():
            try:
                session, feeds = self._prepare(values)
                batches.setdefault(session, {})[index] = feeds
            except jf.Error as error:
                errors[index] = error
        for session, batch in batches.items():
            results: Sequence[Any]
            try:
                results = session.map(batch.values(), min(workers, session.threads))
            except MapError as error:
                results = error.results
            for index, result in zip(batch, results, strict=True):
                if isinstance(result, jf.Error):
                    errors[index] = result
                else:
                    self._keep(replicas[index], result)
        return errors


class _Call:
    """An operation whose `compute` is in Python. It may give any object."""

    def __init__(self, node: Node) -> None:
        self._node = node

    def run(self, values: Values, node: Node | None = None) -> None:
        values[self._node] = (node or self._node).compute(*(values[x] for x in self._node.inputs))

    def map(self, replicas: dict[int, Values], workers: int) -> dict[int, jf.Error]:
        with ThreadPoolExecutor(workers) as pool:
            # Each replica has a node of its own, since `compute` often stores its inputs there.
            calls = {
                index: pool.submit(self.run, values, copy.copy(self._node))
                for index, values in replicas.items()
            }
        errors = {}
        for index, call in calls.items():
            if cause := call.exception():
                errors[index] = jf.Error(f'operation "{self._node.name}": {cause!r}')
                errors[index].__cause__ = cause
        return errors


class Program:
    def __init__(self, last: Node) -> None:
        order = postorder(last)
        computed: list[Node] = [node for node in order if isinstance(node, Computed)]
        groups = [(kind, list(group)) for kind, group in itertools.groupby(computed, _is_built_in)]
        group_of = {node: index for index, (_, group) in enumerate(groups) for node in group}
        wanted = {last} | {
            one for node in computed for one in node.inputs if group_of.get(one) != group_of[node]
        }
        self._last = last
        self._sources = [node for node in order if node not in group_of]
        self._placeholders = [node for node in order if isinstance(node, placeholder)]
        self._not_kept = [node for node in computed if _is_built_in(node) and node not in wanted]
        self._steps: list[_Stretch | _Call] = []
        for is_built_in, group in groups:
            self._steps += [_Stretch(group, wanted)] if is_built_in else map(_Call, group)

    @classmethod
    def of(cls, last: Node) -> "Program":
        if not isinstance(last, Node):
            raise TypeError(f"a session runs a node of a graph, not a {type(last).__name__}")
        if last._program is None:
            last._program = cls(last)
        program: Program = last._program
        return program

    def run(self, feeds: Mapping[str, Any] | None) -> Any:
        values = {node: node._source_value(feeds or {}) for node in self._sources}
        for step in self._steps:
            step.run(values)
        for node in self._not_kept:
            node._output = NOT_KEPT
        for node, value in values.items():
            node._output = value
        for node in self._placeholders:
            node.value = values[node]
        return values[self._last]

    def map(self, all_feeds: Sequence[Mapping[str, Any]], workers: int) -> list[Any]:
        replicas: dict[int, Values] = {}
        errors: dict[int, jf.Error] = {}
        for index, feeds in enumerate(all_feeds):
            try:
                replicas[index] = {node: node._source_value(feeds) for node in self._sources}
            except jf.Error as error:
                errors[index] = error
        for step in self._steps:
            errors |= step.map({i: replicas[i] for i in replicas if i not in errors}, workers)
        results = [errors.get(i) or replicas[i][self._last] for i in range(len(all_feeds))]
        if errors:
            raise MapError(results) from errors[min(errors)]
        return results
