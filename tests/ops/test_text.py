"""The text operators, beside Python's own and Hugging Face's tokenizers."""

import json
import random
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

import jouleflow as jf
from support.onnx_models import node, save

WORDS = ["a", "A", "café", "CAFÉ", "日本語", "x" * 16, "x" * 17, "X" * 17, "a\0", "long" * 40, "42"]


def run(folder, op_type, x, outputs="y", **attributes):
    nodes, x = [node(op_type, "x", outputs, domain="jouleflow", **attributes)], np.array(x, object)
    session = jf.Session(save(folder, nodes, {"x": x}, outputs=outputs.split(",")), threads=2)
    found = [array.tolist() for array in session.run({"x": x}).values()]
    return found if len(found) > 1 else found[0]


def histogram(folder, op_type, x, **attributes):
    words, counts = run(folder, op_type, x, "words,counts", **attributes)
    pairs = list(zip(words, counts, strict=True))
    assert pairs == sorted(pairs, key=lambda pair: (-pair[1], pair[0].encode()))
    return dict(pairs)


def random_text(seed, count):
    draw = random.Random(seed)
    gaps = [" ", " ", "  ", "\t", "\n", ", "]
    words = (draw.choice([*WORDS, str(draw.randrange(count))]) for _ in range(count))
    return "".join(word + draw.choice(gaps) for word in words) + "end"


@pytest.mark.parametrize("seed", range(4))
def test_splits_and_histograms_agree_with_python(tmp_path, seed):
    texts = [random_text(100 * seed + count, count) for count in range(90)] + ["", " "]
    for delimiter in ("", " ", ", "):
        words = [word for text in texts for word in text.split(delimiter or None)]
        assert run(tmp_path, "Split", texts, delimiter=delimiter) == words
        assert histogram(tmp_path, "Histogram", texts, delimiter=delimiter) == Counter(words)
    lowered = Counter(map(str.lower, words))
    assert histogram(tmp_path, "Histogram", words, split=0, ignore_case=1) == lowered


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_file_of_many_chunks_counts_each_word_once(tmp_path, encoding, newline):
    text = random_text(0, 50_000) + "y" * 600_000 + " " + random_text(1, 5000)
    path = tmp_path / "log.txt"
    path.write_text(text, encoding, newline=newline)
    lines = text.split("\n")
    assert run(tmp_path, "ReadFile", path) == text
    assert histogram(tmp_path, "FileHistogram", [path, path]) == Counter(text.split() * 2)
    assert histogram(tmp_path, "FileHistogram", path, split=0) == Counter(lines)
    found = histogram(tmp_path, "FileHistogram", path, pattern=r"^\w+", ignore_case=1)
    assert found == Counter(re.findall(r"(?m)^\w+", text.lower()))


def test_words_past_a_threads_share_reach_the_total(tmp_path):
    (tmp_path / "log.txt").write_text(" ".join(map(str, [*range(700_000), *range(100)])))
    nodes = [node("FileHistogram", "x", "w,c", domain="jouleflow")]
    feeds = {"x": np.array(tmp_path / "log.txt", object)}
    counts = jf.Session(save(tmp_path, nodes, feeds, outputs="c"), threads=4).run(feeds)["c"]
    assert (counts.size, counts.sum(), counts[99], counts[100]) == (700_000, 700_100, 2, 1)


def test_a_graph_of_text_is_built_saved_and_loaded(tmp_path):
    graph = jf.Graph()
    path = graph.placeholder("path", (), "string")
    words, counts = graph.node("jouleflow.FileHistogram", [path], {"ignore_case": 1}, outputs=2)
    graph.output("words", words)
    graph.output("counts", counts)
    graph.save(tmp_path / "model.onnx")
    (tmp_path / "log").write_text("b a B")
    for model in graph, tmp_path / "model.onnx":
        found = jf.Session(model).run({"path": tmp_path / "log"})
        assert (found["words"].tolist(), found["counts"].tolist()) == (["b", "a"], [2, 1])


def test_files_that_cannot_be_read_say_why(tmp_path):
    (tmp_path / "wide.txt").write_text("a b", "utf-16")
    for name, cause in ("wide.txt", "UTF-16"), ("absent", "No such file"), ("", "regular file"):
        with pytest.raises(jf.Error, match=cause):
            run(tmp_path, "FileHistogram", tmp_path / name, "w,c")
    (tmp_path / "empty.txt").touch()
    assert histogram(tmp_path, "FileHistogram", tmp_path / "empty.txt") == {}


def test_a_model_chooses_no_file_unless_it_is_allowed_to(tmp_path):
    (tmp_path / "secret").write_text("hidden")
    constants = {"path": np.array(str(tmp_path / "secret"), object)}
    model = save(tmp_path, [node("ReadFile", "path", domain="jouleflow")], {}, constants)
    with pytest.raises(jf.Error, match="chooses_files"):
        jf.Session(model)
    assert jf.Session(model, chooses_files=True).run()["y"] == "hidden"


@pytest.mark.parametrize("pattern", [r"\w+", r"(\d)\d", r"(a)|(é)", r"x*", r"\b", r"(?i)CAFÉ"])
def test_find_all_agrees_with_python(tmp_path, pattern):
    text = random_text(0, 200)
    wanted = [list(one) if isinstance(one, tuple) else one for one in re.findall(pattern, text)]
    assert run(tmp_path, "FindAll", text, pattern=pattern) == wanted


def test_a_hard_pattern_gives_a_result_or_a_clear_error(tmp_path):
    letters = "a" * 131_072
    assert run(tmp_path, "FindAll", letters, pattern="^((?:a|b)*)$") == [letters]
    with pytest.raises(jf.Error, match="too much work"):
        run(tmp_path, "FindAll", letters + "!", pattern=r"^(?:a+)+$")
    with pytest.raises(jf.Error, match="pattern is wrong"):
        run(tmp_path, "FindAll", "", pattern="(")


def test_substrings_are_cut_between_characters(tmp_path):
    assert run(tmp_path, "Substrings", "aé語") == ["a", "aé", "aé語", "é", "é語", "語"]
    with pytest.raises(jf.Error, match="more than 1 GB"):
        run(tmp_path, "Substrings", "a" * 100_000)


@pytest.mark.parametrize("form", ["NFC", "NFD", "NFKC", "NFKD"])
def test_normal_forms(tmp_path, form):
    texts = ["", "e\u0301\u0323 \u00c5 \u212b \ufb01 \u2460 한국 \u0130\0."]
    wanted = [unicodedata.normalize(form, text.lower()) for text in texts]
    assert run(tmp_path, "Normalize", texts, form=form, case_change_action="LOWER") == wanted


def random_sentences(seed):
    draw = random.Random(seed)
    blocks = [(32, 127)] * 6 + [(0, 0x250), (0x300, 0x350), (0x370, 0x500), (0x900, 0x970)]
    blocks += [(0x2000, 0x2065), (0x3000, 0x3097), (0x4E00, 0x5000), (0xAC00, 0xAD00)]
    parts = ["unaffable ", "Crème brûlée", "[SEP]", "[sep]", "😀", "x" * 101, "東京タワー", " "]
    return [
        "".join(
            draw.choice(parts) if draw.random() < 0.2 else chr(draw.randrange(*draw.choice(blocks)))
            for _ in range(draw.randrange(60))
        )
        for _ in range(300)
    ]


@pytest.mark.parametrize("model", ["Xenova/all-MiniLM-L6-v2", "google-bert/bert-base-cased"])
def test_word_pieces_agree_with_hugging_face(tmp_path, model):
    text = Path(hf_hub_download(model, "tokenizer.json")).read_text("utf-8")
    reference, sentences = Tokenizer.from_str(text), random_sentences(0)
    reference.enable_padding()
    reference.enable_truncation(32)
    found = run(tmp_path, "WordPiece", sentences, "ids,mask,types", tokenizer=text, max_length=32)
    for sentence, *row in zip(sentences, *found, strict=True):
        wanted = reference.encode(sentence)
        wanted.pad(32)
        assert row == [wanted.ids, wanted.attention_mask, wanted.type_ids], ascii(sentence)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        (json.dumps({"model": {"type": "BPE"}}), r"model \(BPE\) is not supported"),
    ],
)
def test_another_kind_of_tokenizer_is_refused(tmp_path, text, cause):
    with pytest.raises(jf.Error, match=cause):
        run(tmp_path, "WordPiece", ["a"], tokenizer=text)
