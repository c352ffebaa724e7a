"""The text functions of jf.ops give values that later nodes can build on."""

import json

import numpy as np
import pytest

import jouleflow as jf
from jouleflow import ops


def check(build, given, *wanted):
    """Each result has the wanted elements, and the dtype and the shape that were promised."""
    graph = jf.Graph()
    made = build(graph.placeholder("x", np.shape(given), "string"))
    values = made if isinstance(made, tuple) else (made,)
    for index, value in enumerate(values):
        graph.output(f"y{index}", value)
    arrays = list(jf.Session(graph).run({"x": given}).values())
    assert [array.tolist() for array in arrays] == list(wanted)
    for value, array in zip(values, arrays, strict=True):
        assert value.dtype == array.dtype
        assert all(size in (None, own) for size, own in zip(value.shape, array.shape, strict=True))


def test_cutting_and_joining():
    check(ops.split, ["a  b", "c"], ["a", "b", "c"])
    check(lambda x: ops.split(x, ",", 1), "a,b,c", ["a", "b,c"])
    check(ops.substrings, "aé", ["a", "aé", "é"])
    check(lambda x: ops.concatenate_strings("<", x), ["a", "b"], ["<a", "<b"])
    check(
        lambda x: ops.concatenate_strings(x, ["1", "2"]),
        [["a"], ["b"]],
        [["a1", "a2"], ["b1", "b2"]],
    )
    check(lambda x: ops.normalize(x, "NFKC", case="lower"), ["E\u0301\ufb01"], ["éfi"])


def test_patterns():
    check(lambda x: ops.find_all(x, r"\d+").astype("int64").sum(), "1 and 22", 23)
    check(lambda x: ops.find_all(x, r"(\w)=(?<n>\d)"), "a=1 b=2", [["a", "1"], ["b", "2"]])
    check(lambda x: ~ops.full_match(x, "a+"), ["aa", "ab"], [False, True])


def test_histograms():
    check(lambda x: ops.histogram(x, ignore_case=True), "b a B", ["b", "a"], [2, 1])
    check(lambda x: ops.histogram(x, pattern=r"\d"), "1a21", ["1", "2"], [2, 1])
    check(lambda x: ops.histogram(x, ",")[1] / 4, "a,b,a,a", [0.75, 0.25])


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_files_with_any_line_ending(tmp_path, ending):
    path = tmp_path / "log"
    path.write_bytes(ending.join(["a b", "", "a b", "c", ""]).encode("utf-8-sig"))
    check(ops.read_file, str(path), "a b\n\na b\nc\n")
    check(ops.file_histogram, str(path), ["a", "b", "c"], [2, 2, 1])
    check(lambda x: ops.file_histogram(x, split=False), str(path), ["a b", "", "c"], [2, 1, 1])


def test_word_piece(tmp_path):
    path = tmp_path / "tokenizer.json"
    model = {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##"}
    model |= {"max_input_chars_per_word": 100, "vocab": {"[PAD]": 0, "[UNK]": 1, "a": 2, "##b": 3}}
    path.write_text(json.dumps({"model": model, "pre_tokenizer": {"type": "BertPreTokenizer"}}))
    wanted = [[2, 3, 1], [2, 0, 0]], [[1, 1, 1], [1, 0, 0]], [[0, 0, 0]] * 2
    check(lambda x: ops.word_piece(x, path), ["ab z", "a"], *wanted)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"truncation": {"max_length": "9"}}))
    with pytest.raises(jf.Error, match="max_length is not a positive integer"):
        ops.word_piece(jf.Graph().constant(["a"]), path)
    path.write_text("{")
    with pytest.raises(jf.Error, match=r"tokenizer\.json: .*not JSON"):
        ops.word_piece(jf.Graph().constant(["a"]), path)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda x: ops.find_all(x, "(a"), "parenthesis"),
        (lambda x: ops.full_match(x, "(a"), "parenthesis"),
        (lambda x: ops.histogram(x, pattern="(a"), "parenthesis"),
        (lambda x: ops.histogram(x, ",", split=False), "only one"),
        (lambda x: ops.split(x, ""), "empty"),
        (lambda x: ops.split(x.graph.constant(1)), "strings are needed"),
        (lambda x: ops.normalize(x, "NFX"), "NFX"),
        (lambda x: ops.concatenate_strings(x, ["a", "b", "c"]), "broadcast"),
    ],
)
def test_a_mistake_is_an_error_at_its_line(build, cause):
    with pytest.raises(jf.Error, match=cause):
        build(jf.Graph().placeholder("x", (2,), "string"))
