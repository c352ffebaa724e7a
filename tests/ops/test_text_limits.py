"""What a stranger's tokenizer, pattern, plan or model can ask for, and what is above it."""

import json
import subprocess
import sys

import numpy as np
import pytest
from onnx import TensorProto, helper

import jouleflow as jf
from jouleflow import ops
from support.commands import assert_refused
from support.onnx_models import make_model, node

PRELUDE = """
import resource, sys
import jouleflow as jf
from jouleflow.plan import Plan

resource.setrlimit(resource.RLIMIT_DATA, (768 << 20,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (60,) * 2)

def run(op_type, *inputs, **attributes):
    graph = jf.Graph()
    values = [graph.placeholder(str(i), None, "string") for i in range(len(inputs))]
    graph.output("y", graph.node(op_type, values, attributes)[0])
    return jf.Session(graph, threads=1).run({str(i): x for i, x in enumerate(inputs)})

def tokenize(text):
    return run("jouleflow.WordPiece", ["a"], tokenizer=text)

def find_all(texts, pattern):
    return run("jouleflow.FindAll", texts, pattern=pattern)

for attempt in sys.argv[1:]:
    try:
        eval(attempt)
        print("accepted")
    except jf.Error as error:
        print(error)
"""

PAST_A_LIMIT = {
    "tokenize(' ' * (2**26 + 1))": "a tokenizer of more than 64 MiB",
    "tokenize('[' + '{},' * 20_000_000)": "the tokenizer has more than 4 million values",
    "tokenize('[' * 100_000)": "the tokenizer nests more than 2048 deep",
    "Plan.from_json(' ' * (2**24 + 1))": "a plan of more than 16 MiB",
    "Plan.from_json('[' + '{},' * 5_000_000)": "more than 4 million values",
    "Plan.from_json('[' * 100_000)": "nests more than 2048 deep",
    "find_all('', 'a' * 2**20)": "a pattern of more than 256 KiB",
    "find_all('', '(' * 1000 + ')' * 1000)": "too deeply nested",
    # Each search, and each place in a text, is within what PCRE2 alone would allow.
    "run('RegexFullMatch', ['a' * 20 + '!'] * 2000, pattern='(a+)+')": "over 50 million steps",
    "find_all('a' * 50_000, '(?:a|aa){1,20}[bc]')": "over 50 million steps",
    "find_all('a' * 20_000, '(?=' + '(' * 40 + '.*' + ')' * 41)": "over 50 million steps",
    "find_all('a' * 20_000_000, '(?:(a)|b)*')": "over 64 MiB to backtrack",
    "run('StringConcat', [['a' * 1000]] * 10_000, ['b'] * 10_000)": "more than 4 GB",
    "run('jouleflow.Substrings', 'a' * 100_000)": "more than 1 GB",
    r"run('jouleflow.Normalize', '\u0301\u0323' * 500_000)": "more than 1000 combining marks",
    r"run('jouleflow.Normalize', '\u0301\uff9e' * 500_000, form='NFKC')": "combining marks",
}


def test_past_a_limit_is_refused_within_little_memory_and_time():
    command = [sys.executable, "-c", PRELUDE, *PAST_A_LIMIT]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    for (attempt, cause), said in zip(
        PAST_A_LIMIT.items(), result.stdout.splitlines(), strict=True
    ):
        assert cause in said, attempt


def run(build, given):
    graph = jf.Graph()
    graph.output("y", build(graph.placeholder("x", np.shape(given), "string")))
    return jf.Session(graph).run({"x": given})["y"].tolist()


QUOTED = '"' + r"a\"" * 20_000 + '"'


@pytest.mark.parametrize(
    ("pattern", "text", "wanted"),
    [
        (r".*(?:error|warning) (\d+)", ("x" * 5000 + "\n") * 20 + "error 12" + " y" * 5000, ["12"]),
        (r'"(?:[^"\\]|\\.)*"', QUOTED + ' and "b"', [QUOTED, '"b"']),
        ("|".join(f"w{i}x" for i in range(3000)), "w2999 w2999x " * 200, ["w2999x"] * 200),
    ],
    ids=["long lines", "a long match", "a long list of words"],
)
def test_a_real_search_may_take_many_steps(pattern, text, wanted):
    assert run(lambda x: ops.find_all(x, pattern), text) == wanted


def tokenize(folder, text, **parts):
    model = {"unk_token": "?", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100}
    model |= {"vocab": {"?": 0, "a": 1}} | parts.pop("model", {})
    path = folder / "tokenizer.json"
    cutter = {"type": "BertPreTokenizer"}
    path.write_text(json.dumps({"model": model, "pre_tokenizer": cutter} | parts))
    return run(lambda x: ops.word_piece(x, path)[0], [text])[0]


def template(repeats, **special_tokens):
    single = [{"SpecialToken": {"id": "S"}}] * repeats + [{"Sequence": {"id": "A"}}]
    return {"single": single, "special_tokens": special_tokens}


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"model": {"vocab": {"?": 0, "a" * 1025: 1}}}, "more than 1024 bytes"),
        ({"model": {"continuing_subword_prefix": "#" * 1025}}, "more than 1024 bytes"),
        ({"model": {"vocab": {"?": -1}}}, "an id that is no whole number"),
        ({"model": {"max_input_chars_per_word": -1}}, "max_input_chars_per_word is no whole"),
        ({"added_tokens": [{"content": "<s>"}]}, "an id that is no whole number"),
        ({"padding": {"pad_id": -1}}, "pad_id is no whole number"),
        ({"post_processor": template(40, S={"ids": [0] * 40})}, "more than 1024 tokens around"),
        ({"post_processor": template(1)}, 'no ids for its token "S"'),
    ],
)
def test_a_wrong_tokenizer_is_refused(tmp_path, parts, cause):
    with pytest.raises(jf.Error, match=cause):
        tokenize(tmp_path, "a", **parts)


def test_the_longest_of_many_added_tokens_is_found(tmp_path):
    added = [{"id": 10 + i, "content": f"<{i}"} for i in range(20_000)]
    assert tokenize(tmp_path, "<19999a<200000", added_tokens=added) == [20_009, 1, 2010, 0]


def model_that_chooses(way, op_type, path):
    """Its one input is x, a string."""
    feeds, constants = {"x": np.array("", object)}, {"held": np.array(str(path), object)}
    reader = node(op_type, "path", domain="jouleflow")
    if way == "computed":
        return make_model([node("StringConcat", "x,held", "path"), reader], feeds, constants)
    if way == "in a branch":
        result = helper.make_empty_tensor_value_info("z")
        reader = node(op_type, "held", "z", domain="jouleflow")
        body = helper.make_graph([reader], "body", [], [result])
        choice = node("If", "true", then_branch=body, else_branch=body)
        return make_model([choice], feeds, constants | {"true": np.array(True)})
    model = make_model([reader], feeds, {"path": constants["held"]})
    if way != "constant":
        port = helper.make_tensor_value_info("path", TensorProto.STRING, ())
        port.doc_string = "jouleflow.variable" if way == "variable" else ""
        model.graph.input.append(port)
    return model


@pytest.mark.parametrize("op_type", ["ReadFile", "ReadCsv", "FileHistogram"])
@pytest.mark.parametrize("way", ["constant", "default", "variable", "computed", "in a branch"])
def test_a_model_reads_no_file_of_its_own_choice(tmp_path, way, op_type):
    (tmp_path / "private").write_text("42")
    model = model_that_chooses(way, op_type, tmp_path / "private")
    graph = jf.Graph.from_bytes(model.SerializeToString())
    with pytest.raises(jf.Error, match="path is not an input"):
        jf.Session(graph)
    assert "42" in str(jf.Session(graph, chooses_files=True).run({"x": ""})["y"])


@pytest.mark.parametrize(
    ("command", "exit_status"),
    [(("run",), 125), (("tune", "-o", "plan"), 2), (("map", "--save-outputs", "out"), 2)],
)
def test_no_command_lets_it(workspace, command, exit_status):
    model = model_that_chooses("variable", "FileHistogram", workspace.write("private", "42"))
    del model.graph.input[0]
    (workspace.folder / "model.onnx").write_bytes(model.SerializeToString())
    assert_refused(workspace.jouleflow(*command, "model.onnx"), exit_status, "path is not an input")
