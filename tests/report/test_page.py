"""The page as a file. test_page_in_browser.py opens it."""

import json
from html.parser import HTMLParser

from support.awkward_names import NAMES, import_awkward_names


class Elements(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.found = []
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.found.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, text):
        if self.found:
            self.found[-1]["text"] += text


def test_it_holds_the_charts_and_refers_to_nothing_outside(workspace):
    recording = import_awkward_names(workspace)
    elements = Elements(workspace.succeed("report", recording, "--format=html").stdout).found
    data, library, _ = (element for element in elements if element["tag"] == "script")
    charts = json.loads(workspace.succeed("report", recording, "--format=charts").stdout)
    assert json.loads(data["text"]) == charts
    assert "<" not in data["text"]
    assert set(NAMES) <= {row["name"] for row in charts["report"]["rows"]}
    assert "Chart.js" in library["text"] and "MIT License" in library["text"]
    assert [e.get("src") or e["href"] for e in elements if {"src", "href"} & set(e)] == ["data:,"]
