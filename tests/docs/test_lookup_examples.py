"""The examples of the look-up pages: in a file of their own, so that two workers share them."""

import pytest

from support.manual import PAGES, is_first_page, name_of, runs


@pytest.mark.parametrize(
    "page", [page for page in PAGES if not is_first_page(page) and runs(page)], ids=name_of
)
def test_the_examples_run(follow, page):
    result = follow(page)
    assert result.returncode == 0, result.stdout


@pytest.mark.parametrize(
    ("language", "code", "cause"),
    [
        ("sh", "jouleflow compare absent.jf absent.jf\ntrue", "absent.jf"),
        ("python", "undefined", "NameError"),
        ("c", "int main(void) { return 3; }", "exit status 3"),
    ],
)
def test_a_broken_example_fails(follow, workspace, language, code, cause):
    result = follow(workspace.write("page.md", f"```{language}\n{code}\n```\n"))
    assert result.returncode == 1
    assert cause in result.stdout
