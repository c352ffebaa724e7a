"""Reading the README and the pages under docs/."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from markdown_it import MarkdownIt

from support.commands import ROOT

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]

_MARK = re.compile(r"<!-- (not run|file): (.+) -->")


@dataclass(frozen=True)
class Block:
    """Fenced text. A comment above it may give a reason not to run it, or a file that it is."""

    page: Path
    line: int
    language: str
    text: str
    not_run: str | None
    file: str | None

    @property
    def place(self):
        return f"{name_of(self.page)}:{self.line}"

    @property
    def is_code(self):
        return self.language in ("sh", "python", "c") and not self.file


def name_of(page):
    return os.path.relpath(page, ROOT)


def is_first_page(page):
    """The pages that look things up lie in a folder that is named after their topic."""
    return page.parent in (ROOT, ROOT / "docs")


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text())


def inline_tokens(page):
    return [child for token in tokens(page) for child in token.children or ()]


def code_spans(page):
    return [token.content for token in inline_tokens(page) if token.type == "code_inline"]


def blocks(page):
    found, marks = [], {}
    for token in tokens(page):
        if token.type == "fence":
            marked = marks.get("not run"), marks.get("file")
            found.append(Block(page, token.map[0] + 2, token.info, token.content, *marked))
        marks = dict(_MARK.findall(token.content)) if token.type == "html_block" else {}
    return found


def runs(page):
    """The blocks that the tests run."""
    return [block for block in blocks(page) if block.is_code and not block.not_run]


def table_rows(page):
    """For each row, headers included, the code spans of each of its cells."""
    rows, is_in_row = [], False
    for token in tokens(page):
        if token.tag == "tr":
            is_in_row = token.type == "tr_open"
            rows += [[]] * is_in_row
        elif is_in_row and token.type == "inline":
            rows[-1].append([one.content for one in token.children if one.type == "code_inline"])
    return rows
