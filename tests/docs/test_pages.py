"""What can be checked of the manual without running it: links, paths, options and syntax."""

import functools
import re
import subprocess
from itertools import pairwise
from urllib.parse import urlsplit

import pytest

from support.commands import JOULEFLOW, ROOT
from support.manual import (
    PAGES,
    README,
    blocks,
    code_spans,
    inline_tokens,
    is_first_page,
    name_of,
    runs,
    tokens,
)

BLOCKS = [block for page in PAGES for block in blocks(page)]
SOURCE_FOLDERS = "bench", "cmake", "examples", "include", "packaging", "python", "src", "tests"


@functools.cache
def anchors(page):
    """As GitHub makes them."""
    found = set()
    for opening, heading in pairwise(tokens(page)):
        if opening.type == "heading_open":
            title = "".join(child.content for child in heading.children).lower()
            found.add(re.sub(r"[^\w -]", "", title).replace(" ", "-"))
    return found


def links(page):
    """The file and the anchor of each link that stays in the repository."""
    addresses = (token.attrs.get("href") or token.attrs.get("src") for token in inline_tokens(page))
    return [
        ((page.parent / (address.path or page.name)).resolve(), address.fragment)
        for address in map(urlsplit, filter(None, addresses))
        if not address.scheme
    ]


def exists(file, anchor):
    return file.exists() and (not anchor or anchor in anchors(file))


@functools.cache
def offered(*words):
    command = [JOULEFLOW, "completion", "--suggest", *words]
    return set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split())


def unknown_words(text):
    """Of each `jouleflow ...` in it, up to where the job's own arguments begin."""
    unknown = []
    lines = text.replace("\\\n", " ")
    for command, rest in re.findall(r"(?<![^\s(])(?<!import )jouleflow ([a-z]+)(.*)", lines):
        ours = re.split(r" -- |\.py |[|#&;)']", rest)[0]
        if command not in offered(""):
            unknown.append(command)
        elif options := set(re.findall(r"(?<= )--?[a-z][a-z-]*", ours)) - {"--help"}:
            unknown += options - offered(command, "-")
    return unknown


def test_every_link_leads_somewhere():
    broken = [(name_of(page), *link) for page in PAGES for link in links(page) if not exists(*link)]
    assert not broken


def test_the_readme_links_to_each_topic_and_each_topic_to_its_pages():
    def linked(page):
        return {file for file, _ in links(page)}

    near = linked(README) | linked(ROOT / "docs/formats.md")
    for page in PAGES[1:]:
        assert page in (near if is_first_page(page) else linked(page.parent.with_suffix(".md")))


def test_the_pages_that_the_source_names_exist():
    command = ["grep", "-rIoE", r"\bdocs/[a-z/-]+\.md(#[a-z0-9-]+)?", *SOURCE_FOLDERS]
    lines = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    named = {line: urlsplit(line.rpartition(":")[2]) for line in lines.splitlines()}
    assert not [line for line, to in named.items() if not exists(ROOT / to.path, to.fragment)]


def test_the_files_and_make_targets_that_the_pages_name_exist():
    command = ["make", "--print-data-base", "--question", "clean"]
    rules = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    targets = re.findall(r"^([a-z-]+):", rules, re.MULTILINE)
    for page in PAGES:
        for span in code_spans(page):
            for path in re.findall(rf"(?:^| )((?:{'|'.join(SOURCE_FOLDERS)})/[\w/.-]+)", span):
                assert (ROOT / path).exists() or "NAME" in path, f"{name_of(page)}: {path}"
            for target in re.findall(r"^make ([a-z-]+)", span):
                assert target in targets, f"{name_of(page)}: {span}"


def test_every_command_and_option_is_known():
    assert unknown_words("jouleflow run --op x.py --own\njouleflow walk") == ["--op", "walk"]
    texts = [(block.place, block.text) for block in BLOCKS if block.language == "sh"]
    texts += [(name_of(page), span) for page in PAGES for span in code_spans(page)]
    assert not [(place, words) for place, text in texts if (words := unknown_words(text))]


def test_every_block_says_what_it_is_and_few_are_not_run():
    known = "sh", "python", "c", "text", "json", "csv", "latex", "cmake"
    assert not [block.place for block in BLOCKS if block.language not in known]
    run_count = sum(len(runs(page)) for page in PAGES)
    assert sum(bool(block.not_run) for block in BLOCKS) <= run_count / 5


@pytest.mark.parametrize(
    "block", [block for block in BLOCKS if block.not_run], ids=lambda block: block.place
)
def test_a_block_that_is_not_run_has_valid_syntax(block):
    checkers = {
        "sh": ["bash", "-n"],
        "c": ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"],
    }
    if block.language == "python":
        compile(block.text, block.place, "exec")
    else:
        subprocess.run(checkers[block.language], input=block.text, text=True, check=True)
