"""The examples of the README and of each topic's first page."""

import pytest

from support.manual import PAGES, is_first_page, name_of, runs


@pytest.mark.parametrize(
    "page", [page for page in PAGES if is_first_page(page) and runs(page)], ids=name_of
)
def test_the_examples_run(follow, page):
    result = follow(page)
    assert result.returncode == 0, result.stdout
