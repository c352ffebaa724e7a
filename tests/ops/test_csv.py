"""read_csv, on files as people save them."""

import csv
import io
import random

import numpy as np
import pytest

import jouleflow as jf


@pytest.fixture
def read(tmp_path):
    def read_content(content, *arguments, **options):
        path, graph = tmp_path / "table.csv", jf.Graph()
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        given = graph.placeholder("path", (), "string")
        value = graph.output("table", jf.ops.read_csv(given, *arguments, **options))
        table = jf.Session(graph).run({"path": path})["table"]
        assert (value.dtype, value.ndim) == (table.dtype, 2)
        return table.tolist()

    return read_content


@pytest.mark.parametrize(
    "content",
    [
        "a,b\n1.5,-2\n3,4e2\n",
        "\ufeffa,b\r\n1.5,-2\r\n3,4e2\r\n\r\n",
        "a,b\r1.5,-2\r3,400",
        '"a","b"\n"1.5"," -2 "\n"3","400"\n',
        "\n a , b\n 1.5, -2\n\n+3, 400.\n",
        "a;b\n1,5;\u22122\n3;400,0\n;\n",
        " \na\tb\n1.5\t-2\n3\t400\n",
        'a,b\n"1,5",-2\n3,400\n',
        "a,b,,\n1.5,-2,,\n,,,\n3,400\n",
        "sep=|\na|b\n1.5|-2\n3|400\n",
        "a;b\n1,500;-2\n3;400,00\n",
    ],
)
def test_ways_to_save_one_table(read, content):
    assert read(content, header=True) == [[1.5, -2], [3, 400]]
    assert read(content, header=True, columns=["b", "a"]) == [[-2, 1.5], [400, 3]]


def test_options(read):
    assert read("x|1|2\ny|3|4", delimiter="|", columns=[-1, 1]) == [[2, 1], [4, 3]]
    assert read('A "title\n\n1,2', skip_lines=1) == [[1, 2]]
    assert read("1,500\n2,250", decimal=",") == [[1.5], [2.25]]
    assert read("9007199254740993", "int64") == [[9007199254740993]]
    assert read("0.1,1e300", "float64") == [[0.1, 1e300]]
    assert read("a,b\n", header=True) == []
    np.testing.assert_equal(read("1,\n,4", empty_as_nan=True), [[1, np.nan], [np.nan, 4]])
    np.testing.assert_equal(read("1\n\n3\n\n", empty_as_nan=True), [[1], [np.nan], [3]])


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("1,2\n3,\n", {}, 'line 2, column 2: "" is empty'),
        ("1\n\n3\n", {}, 'line 2, column 1: "" is empty'),
        ("1,2\n,4\n", {"dtype": "int64"}, 'line 2, column 1: "" is empty'),
        ("1,2\n\n3\n", {}, "line 3: it has 1 cells, but line 1 has 2"),
        ("1,2\n3,4,5\n", {}, "line 2: it has 3 cells, but line 1 has 2"),
        ("a,b\n1,2\n", {}, "line 1, column 1.*set header"),
        ('"a\nb",c\n1,2 kg\n', {"header": True}, 'line 3, column 2: "2 kg" is not a plain number'),
        ("Title,\na,b\n", {"header": True, "dtype": "string"}, "line 1: .*title.*skip_lines"),
        ("1\n0x10\n", {}, "line 2.*not a plain number"),
        ("1;2\n1.234;5\n", {}, "line 2.*decimals or thousands"),
        ('1,"1,234"\n', {}, "line 1.*decimals or thousands"),
        ("1,5;1.234\n", {}, "has a point, but the decimal mark is a comma"),
        ('1.5,"1,234"\n', {}, "has a comma, but the decimal mark is a point"),
        ("1e39", {}, "too large"),
        ("9223372036854775808", {"dtype": "int64"}, "too large"),
        ("1.5", {"dtype": "int64"}, "not an integer"),
        ('1,2\n3,"4\n5,6\n', {}, "line 2: a quote is never closed"),
        ('a,b"c\n', {"dtype": "string"}, "line 1, column 2: a quote is out of place"),
        ("a;b,c\n", {"dtype": "string"}, "both commas and semicolons"),
        ("a\ncafé\n".encode("cp1252"), {"dtype": "string"}, "line 2: this is not UTF-8"),
        ("1,2".encode("utf-16"), {}, "UTF-16"),
        ("\n\n", {}, "has no rows"),
        ("1,2", {"columns": [2]}, "has 2 columns"),
        ("a,a\n1,2", {"header": True, "columns": ["a"]}, 'more than one column "a"'),
        ("a,b\n1,2", {"header": True, "columns": ["c"]}, 'no column "c"'),
        ("1", {"columns": ["c"]}, "need a header"),
        ("1", {"delimiter": "::"}, "one ASCII character"),
        ("1", {"dtype": "int8"}, "not supported"),
    ],
)
def test_a_fault_is_named(read, content, options, cause):
    with pytest.raises(jf.Error, match=cause):
        read(content, **options)


def test_strings_agree_with_pythons_writer_across_chunks(read):
    draw, text = random.Random(0), io.StringIO()
    parts = ["", "é", "007", ",", '"', "\n", " ", "long" * 9]
    rows = [[str(n), *("".join(draw.choices(parts, k=3)) for _ in range(3))] for n in range(12_000)]
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
    assert read(text.getvalue(), "string") == rows


def test_a_graph_may_not_choose_its_own_file(tmp_path):
    (tmp_path / "table.csv").write_text("1,2")
    graph = jf.Graph()
    graph.output("total", jf.ops.read_csv(graph.constant(str(tmp_path / "table.csv"))).sum())
    with pytest.raises(jf.Error, match="chooses_files"):
        jf.Session(graph)
    assert jf.Session(graph, chooses_files=True).run()["total"] == 3
