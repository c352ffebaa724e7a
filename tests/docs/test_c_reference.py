"""The C reference against the public headers."""

import re

from support.commands import ROOT
from support.manual import PAGES, code_spans, name_of

REFERENCE = ROOT / "docs/reference/c.md"
HEADERS = "".join(path.read_text() for path in (ROOT / "include/jouleflow").glob("*.h"))
CODE = re.sub(r"/\*.*?\*/", "", HEADERS, flags=re.DOTALL)


def declared_calls():
    """Each function as the reference spells it: with its arguments' names, but not their types."""
    return {
        f"{name}({', '.join(re.findall(r'([a-z_]+),', arguments + ','))})".replace("(void)", "()")
        for name, arguments in re.findall(r"^JF_API [^(;]*\b(jf_\w+)\(([^;]*)\);", CODE, re.M)
    }


def test_it_has_each_function_with_its_arguments_and_no_other():
    assert {span for span in code_spans(REFERENCE) if "(" in span} == declared_calls()


def test_it_names_each_type():
    named = {span.partition("(")[0] for span in code_spans(REFERENCE)}
    assert not set(re.findall(r"\bjf_\w+", CODE)) - named


def test_the_manual_names_nothing_that_the_headers_lack():
    public = set(re.findall(r"\bjf_\w+", CODE))
    for page in PAGES:
        if "architecture" not in name_of(page):
            assert not set(re.findall(r"\bjf_\w+", page.read_text())) - public, name_of(page)
