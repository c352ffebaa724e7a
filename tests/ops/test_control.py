"""Subgraphs, functions and shapes that depend on results, beside ONNX Runtime."""

import numpy as np
import onnx
import onnx.parser
import pytest

import jouleflow as jf
from support.onnx_models import assert_close, floats, run_reference

RANDOM = np.random.default_rng(0)
HEAD = '<ir_version: 10, opset_import: ["": 20, "my": 1]>'
FUNCTION = '<domain: "my", opset_import: ["": 20, "my": 1]>'


def write(tmp_path, text):
    onnx.save(onnx.parser.parse_model(HEAD + text), tmp_path / "model.onnx")
    return tmp_path / "model.onnx"


def check(path, *many_feeds):
    session = jf.Session(path, threads=2)
    for feeds in many_feeds:
        assert_close(session.run(feeds), run_reference(path, feeds), 1e-6)


def test_a_loop_with_a_branch_reads_values_and_weights_from_two_levels_up(tmp_path):
    path = write(
        tmp_path,
        """g (float[n, 2] x, int64 count) => (float[?, 2] last, float[?] sums)
        <float[2, 2] w = {0.5, -1, 1, 0.25}, int64 two = {2}> {
            shift = Tanh(x)
            last, sums = Loop(count, "", x) <body = b (int64 i, bool go, float[?, 2] h)
                    => (bool go_on, float[?, 2] next, float sum) {
                go_on = Identity(go)
                early = Less(i, two)
                next = If(early) <
                    then_branch = t () => (float[?, 2] a) { a = MatMul(h, w) },
                    else_branch = e () => (float[?, 2] c) { c = Concat<axis = 0>(h, shift) }>
                sum = ReduceSum<keepdims = 0>(next)
            }>
        }""",
    )
    runs = [(3, 5), (1, 1), (3, 0), (3, 5)]
    check(path, *({"x": floats(RANDOM, n, 2), "count": np.array(count)} for n, count in runs))


def test_a_loop_ends_when_its_condition_fails(tmp_path):
    path = write(
        tmp_path,
        """g (float x, bool start) => (float y, float[?] steps) <float limit = {100}> {
            y, steps = Loop("", start, x) <body = b (int64 i, bool go, float v)
                    => (bool go_on, float next, float step) {
                next = Add(v, v)
                step = Identity(v)
                go_on = Less(next, limit)
            }>
        }""",
    )
    check(path, *({"x": np.array(3, np.float32), "start": np.array(go)} for go in (True, False)))


def test_a_scan_along_other_axes_and_backwards(tmp_path):
    path = write(
        tmp_path,
        """g (float[2, 3] s, float[2, n, 3] a, float[2, 3, n] b)
        => (float[2, 3] z, float[2, ?, 3] y) {
            z, y = Scan<num_scan_inputs = 2, scan_input_axes = [1, -1], scan_output_axes = [1],
                scan_input_directions = [0, 1], scan_output_directions = [1],
                body = b (float[2, 3] h, float[2, 3] p, float[2, 3] q)
                    => (float[2, 3] next, float[2, 3] out) {
                    product = Mul(p, q)
                    next = Add(h, product)
                    out = Neg(next)
                }>(s, a, b)
        }""",
    )
    check(
        path,
        {"s": floats(RANDOM, 2, 3), "a": floats(RANDOM, 2, 4, 3), "b": floats(RANDOM, 2, 3, 4)},
    )


def test_functions_pass_on_attributes_and_absent_inputs(tmp_path):
    path = write(
        tmp_path,
        f"""g (float[5] x, float top, bool flag) => (float[5] a, float[5] b, float[5] c) {{
            a = my.Outer<slope = 0.5>(x, top, flag)
            b = my.Outer(a, "", flag)
            c = my.Leak(x)
        }}
        {FUNCTION} Outer <slope> (x, top, flag) => (y) {{
            a = my.Leak<alpha: float = @slope>(x)
            y = If(flag) <then_branch = t () => (float[5] b) {{ b = Clip(a, "", top) }},
                          else_branch = e () => (float[5] c) {{ c = my.Leak(a) }}>
        }}
        {FUNCTION} Leak <alpha: float = 0.25> (x) => (y) {{
            y = LeakyRelu<alpha: float = @alpha>(x)
        }}""",
    )
    x, top = np.array([-8, -1, 0, 1, 8], np.float32), np.array(2, np.float32)
    session = jf.Session(path)
    found = session.run({"x": x, "top": top, "flag": np.array(True)})
    assert [list(array) for array in found.values()] == [
        [-4, -0.5, 0, 1, 2],
        [-1, -0.125, 0, 1, 2],
        [-2, -0.25, 0, 1, 8],
    ]
    assert session.run({"x": x, "top": top, "flag": np.array(False)})["a"][0] == -1


@pytest.mark.parametrize(
    ("functions", "cause"),
    [
        (f"{FUNCTION} F0 (x) => (y) {{ y = my.F0(x) }}", "nest more than 32 deep"),
        (
            "".join(
                f"{FUNCTION} F{i} (x) => (y) {{ a = my.F{i + 1}(x)\n y = my.F{i + 1}(a) }}"
                for i in range(30)
            ),
            "more than 200000 nodes",
        ),
    ],
    ids=["recursive", "doubling"],
)
def test_functions_that_would_never_end_are_refused(tmp_path, functions, cause):
    with pytest.raises(jf.Error, match=cause):
        jf.Session(write(tmp_path, "g (float x) => (float y) { y = my.F0(x) }" + functions))


def test_missing_operators_are_listed_from_every_depth(tmp_path):
    path = write(
        tmp_path,
        """g (bool flag) => (float y) {
            x = my.First(flag)
            y = If(flag) <then_branch = t () => (float a) { a = my.Second(x) },
                          else_branch = e () => (float b) { b = my.Third(x) }>
        }""",
    )
    with pytest.raises(jf.Error) as caught:
        jf.Session(path)
    assert all(f"my.{name}" in str(caught.value) for name in ("First", "Second", "Third"))


def test_a_shape_can_follow_from_a_convolution(tmp_path):
    path = write(
        tmp_path,
        """g (float[1, 1, 4] x) => (int64[?] y, float[1, 1, 3] h)
        <float[1, 1, 2] w = {1, 1}, int64 zero = {0}, int64 one = {1}> {
            h = Conv(x, w)
            most = ReduceMax<keepdims = 0>(h)
            count = Cast<to = 7>(most)
            y = Range(zero, count, one)
        }""",
    )
    check(path, *({"x": np.full((1, 1, 4), value, np.float32)} for value in (2, 3, 0, 2)))


def test_strings_pass_through_movement_and_outlive_their_inputs(tmp_path):
    path = write(
        tmp_path,
        """g (string[2, 2] x) => (string[?, 2] y, string[2, 2] same)
        <string[1, 2] more = {"ä", ""}> {
            turned = Transpose(x)
            y = Concat<axis = 0>(turned, more)
            same = Identity(x)
        }""",
    )
    texts = [["a\0", "日本語"], [b"\xff", ""]]
    found = jf.Session(path).run({"x": texts})
    assert found["y"].tolist() == [["a\0", "\udcff"], ["日本語", ""], ["ä", ""]]
    assert found["same"][0].tolist() == texts[0]


def test_an_eye_follows_the_size_of_each_input(tmp_path):
    path = write(tmp_path, "g (float[n, n] x) => (float[n, n] y) { y = EyeLike(x) }")
    check(path, *({"x": floats(RANDOM, n, n)} for n in (2, 5, 300, 2)))


def test_weights_may_not_change_their_type_between_runs(tmp_path):
    path = write(
        tmp_path,
        """g (bool flag) => (y) <int8[2] small = {1, 2}, double wide = {1}, float[2] w = {3, 4}> {
            like = If(flag) <then_branch = t () => (a) { a = Neg(small) },
                             else_branch = e () => (b) { b = Neg(wide) }>
            y = CastLike(w, like)
        }""",
    )
    session = jf.Session(path)
    assert session.run({"flag": np.array(True)})["y"].tolist() == [3, 4]
    with pytest.raises(jf.Error, match="its type was int8, and is now float64"):
        session.run({"flag": np.array(False)})


def test_long_names_leave_room_for_the_cause(tmp_path):
    inner = "y = Add(x, flag)"
    for _ in range(12):
        inner = f"[{'n' * 2000}] y = If(flag) <then_branch = t () => (y) {{ {inner} }}>"
    path = write(tmp_path, f"g (float x, bool flag) => (y) {{ {inner} }}")
    with pytest.raises(jf.Error, match=r"its inputs mix float32 and bool$"):
        jf.Session(path).run({"x": np.float32(1), "flag": np.array(True)})
