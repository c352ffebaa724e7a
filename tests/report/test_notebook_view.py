"""How a report and a comparison show themselves in a notebook."""

from html.parser import HTMLParser

import pytest
from IPython.core.formatters import DisplayFormatter

import jouleflow as jf
from support.awkward_names import NAMES, import_awkward_names


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = {}, ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags[tag] = dict(attributes)

    def handle_data(self, data):
        self.text += data


@pytest.fixture
def recording(workspace):
    return workspace.folder / import_awkward_names(workspace)


def test_a_report_is_its_page_in_a_sandbox_and_a_table_without_it(recording):
    report = jf.open(recording).report()
    shown, _ = DisplayFormatter().format(report)
    assert shown["text/plain"] == str(report)
    view = Parsed(shown["text/html"])
    assert set(view.tags) == {"div", "p", "b", "iframe", "details", "summary", "pre"}
    assert view.tags["iframe"]["sandbox"] == "allow-scripts"
    assert view.tags["iframe"]["srcdoc"] == report.format("html")
    assert "305 J measured" in view.text and NAMES[0] in view.text and NAMES[5] in view.text

    recording.unlink()
    view = Parsed(report._repr_html_())
    assert set(view.tags) == {"div", "pre"} and NAMES[0] in view.text and "no charts" in view.text


def test_a_comparison_is_its_table(recording):
    comparison = jf.compare(recording, recording)
    view = Parsed(DisplayFormatter().format(comparison)[0]["text/html"])
    assert set(view.tags) == {"div", "pre"} and view.text == str(comparison)


@pytest.mark.slow
def test_the_page_draws_inside_the_frame(recording):
    from support.browser import Page, chromium

    notebook = recording.with_suffix(".html")
    notebook.write_text('<meta charset="utf-8">' + jf.open(recording).report()._repr_html_())
    with chromium() as driver:
        page = Page(driver, notebook)
        assert page.evaluate("document.querySelector('iframe').contentDocument") is None
        driver.switch_to.frame(0)
        assert page.find_all("canvas") and any(NAMES[0] in text for text in page.texts("tr"))
        assert page.evaluate("window.injected") is None and page.console() == []
