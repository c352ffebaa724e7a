"""The page in headless Chromium, with no network. Any message on its console fails a test."""

import numpy as np
import pytest

from support.awkward_names import NAMES, import_awkward_names
from support.imports import IDLE_WATTS, import_calls, import_tables
from support.onnx_models import node, save
from support.simulated_job import Job

pytestmark = pytest.mark.slow
webdriver = pytest.importorskip("selenium.webdriver")
browser = pytest.importorskip("support.browser")
Keys = webdriver.Keys

# After 1 s of idle, 6 s of calls.
CALLS = [("load", 2, 10), ("train/forward", 1, 60), ("train/backward", 2, 90), ("save", 1, 5)]
NAMES_IN_TABLE = "#table tbody th"


@pytest.fixture(scope="module")
def driver():
    with browser.chromium() as started:
        yield started


@pytest.fixture
def show(driver, workspace):
    pages = []

    def open_page(*arguments, **looks):
        path = workspace.folder / f"{len(pages)}.html"
        workspace.succeed("report", *arguments, "--format=html", "-o", path)
        pages.append(browser.Page(driver, path, **looks))
        return pages[-1]

    yield open_page
    assert pages[-1].console() == []
    assert pages[-1].evaluate("performance.getEntriesByType('resource').length") == 0
    assert not {"NaN", "undefined", "null", "-0%"} & set(pages[-1].find("body").text.split())


@pytest.fixture
def training(workspace):
    return import_calls(workspace, "train.jf", CALLS)


def calls_in_table(page):
    return [name for name in page.texts(NAMES_IN_TABLE) if not name.startswith("(")]


def test_the_headline_gives_the_total_its_interval_and_the_costliest(show, training):
    page = show(training)
    assert page.find(".total").text == "505 J measured"
    assert "265 J above idle, with a 95% interval of 26" in page.find("#total").text
    assert page.texts(".costliest .name") == ["backward", "forward", "load"]


def test_an_estimate_is_never_called_measured(show, workspace):
    workspace.measure("import math\nmath.factorial(60000)", "--library=math")
    page = show("run.jf")
    assert page.find(".badge").text == "estimated"
    assert all("(estimated)" in caption for caption in page.charts("power") if "Power" in caption)
    for section in ("total", "power", "flame", "table", "source"):
        assert "measured" not in page.find(f"#{section}").text


def test_the_timeline_has_the_true_power(show, training):
    points = show(training).charts("power")["Power of cpu0"][0]
    watts = np.interp([0.5, 2, 3.5, 5, 6.5], *zip(*((p["x"], p["y"]) for p in points), strict=True))
    assert watts - IDLE_WATTS == pytest.approx([0, 10, 60, 90, 5], abs=0.1)


def test_the_timeline_zooms_by_button_key_and_drag(show, training, driver):
    page = show(training)

    def shown_s():
        ranges = page.evaluate(
            "[...document.querySelectorAll('#power figure')]"
            ".map(({chart}) => [chart.scales.x.min, chart.scales.x.max])"
        )
        assert len(ranges) == 2 and ranges[0] == ranges[1]
        return pytest.approx(ranges[0], abs=0.05)

    assert shown_s() == [0, 8]
    page.find("[aria-label='Zoom in']").click()
    assert shown_s() == [2, 6]
    page.find(".zoomable").send_keys(Keys.ARROW_RIGHT, "+")
    assert shown_s() == [4, 6]
    assert "120 W · train (" in page.find("#power .instant").text.replace("cpu0 ", "")
    page.find(".zoomable").send_keys("0")
    assert shown_s() == [0, 8]

    canvas = page.find("#power canvas")
    page.evaluate("arguments[0].scrollIntoView()", canvas)
    start, end = page.evaluate(
        "[1, 3].map((s) => Chart.getChart(arguments[0]).scales.x.getPixelForValue(s))", canvas
    )
    drag = webdriver.ActionChains(driver)
    drag.move_to_element_with_offset(canvas, round(start - canvas.size["width"] / 2), 0)
    drag.click_and_hold().move_by_offset(round(end - start), 0).release().perform()
    assert shown_s() == [1, 3]


def test_the_flame_graph_is_as_wide_as_joules_and_zooms(show, training):
    page = show(training)

    def frames():
        return {
            frame.get_property("textContent").split()[0]: frame
            for frame in page.find_all(".flame button")
        }

    def share(name):
        return pytest.approx(frames()[name].size["width"] / frames()["All"].size["width"], abs=0.01)

    assert (share("train"), share("backward")) == (330 / 505, 240 / 505)
    frames()["train"].send_keys(Keys.ENTER)
    assert (share("train"), share("backward")) == (1, 240 / 330)
    assert "load" not in frames()
    page.driver.switch_to.active_element.send_keys(Keys.ARROW_UP, Keys.ENTER)
    assert "load" in frames()


def test_narrow_calls_share_one_frame(show, workspace):
    calls = [("big", 10, 100), *((f"small{index}", 0.01, 100) for index in range(100))]
    page = show(import_calls(workspace, "narrow.jf", calls))
    merged = page.find(".flame [aria-label*='smaller rows']")
    assert "130 J" in merged.accessible_name
    merged.click()
    assert sum("small" in text for text in page.texts(".flame button")) == 101


def test_the_table_sorts_and_searches(show, training):
    page = show(training)
    assert calls_in_table(page)[:4] == ["backward", "forward", "load", "save"]
    by_name = page.find("#table thead button")
    by_name.click()
    assert calls_in_table(page) == ["backward", "forward", "load", "save", "train"]
    by_name.send_keys(Keys.SPACE)
    assert calls_in_table(page) == ["train", "save", "load", "forward", "backward"]
    assert page.texts("[aria-sort=descending]") == ["Name"]
    page.find("[type=search]").send_keys("WARD")
    assert page.texts(NAMES_IN_TABLE) == ["forward", "backward"]
    narrow, wide = (bar.size["width"] for bar in page.find_all("#table .bar"))
    assert narrow / wide == pytest.approx(60 / 180, abs=0.02)


def test_a_search_reaches_rows_that_are_not_shown(show, workspace):
    calls = [(f"call{index}", 0.1, 100 - index) for index in range(60)]
    page = show(import_calls(workspace, "many.jf", calls))
    assert "call59" not in calls_in_table(page)
    page.find("[type=search]").send_keys("call59")
    assert calls_in_table(page) == ["call59"]


def test_the_tab_key_reaches_every_control(show, training, driver):
    page = show(training)
    controls = page.find_all("a, input, select, summary, button:not(.flame *), [tabindex='0']")
    reached = []
    for _ in controls:
        webdriver.ActionChains(driver).send_keys(Keys.TAB).perform()
        reached.append(driver.switch_to.active_element)
    assert {control for control in controls if control.is_displayed()} <= set(reached)


@pytest.mark.parametrize("theme", ["light", "dark"])
def test_it_follows_the_systems_theme_until_told(show, training, theme):
    page = show(training, theme=theme)

    def is_dark():
        colour = page.find("body").value_of_css_property("background-color")
        return int(colour.split("(")[1].split(",")[0]) < 128

    assert is_dark() == (theme == "dark")
    page.find("button.theme").click()
    assert is_dark() != (theme == "dark")


def test_names_stay_text_and_fit_a_phone(show, workspace):
    page = show(import_awkward_names(workspace), size=browser.PHONE)
    shown = {name.replace("\x1b", "␛").replace("\x07", "␇") for name in NAMES}
    assert set(calls_in_table(page)) == shown
    assert page.evaluate("[window.injected, document.scripts.length]") == [None, 3]
    assert page.evaluate("document.documentElement.scrollWidth") <= browser.PHONE[0]


def test_source_lines_have_their_joules_unless_left_out(show, workspace):
    source = "import math\n# </td><b>private\nmath.factorial(60000)\n"
    workspace.measure(source, "--library=math")
    page = show("run.jf")
    assert page.texts("#source .code") == source.splitlines()
    assert ["J" in text for text in page.texts("#source .heat")] == [False, False, True]
    assert "private" not in show("run.jf", "--no-source").driver.page_source


def test_two_recordings_give_before_and_after(show, workspace, training):
    cheaper = [(name, seconds, watts / 2) for name, seconds, watts in CALLS]
    page = show(training, import_calls(workspace, "new.jf", cheaper))
    name, before, after, change = page.texts("[aria-label='Before and after'] tbody tr > *")[:4]
    assert (name, before, change) == ("Total", "505 J", "-26%")
    assert page.find(".change .total").text.startswith("-26%")
    assert after in ("372 J", "373 J")


def test_a_sweep_gives_the_spread_and_energy_against_its_parameter(show, workspace):
    workspace.write("job.py", "import sys\nsum(range(int(sys.argv[1])))")
    sweep = "--param=n=1000,20000000", "--repeat=2", "-o", "sweep.jf"
    workspace.succeed("sweep", *sweep, "job.py", "{n}")
    charts = show("sweep.jf").charts("runs")
    report = workspace.report("sweep.jf")
    assert [(point["x"], point["y"]) for point in charts["Energy against n"][0]] == [
        (point["parameters"]["n"], pytest.approx(point["joules"], rel=1e-4))
        for point in report["points"]
    ]
    assert [len(points) for points in charts["The spread across runs"]] == [2, 4]


def test_variants_show_the_figure_that_their_change_is_of(show, workspace):
    workspace.write("job.py", "import sys, jouleflow\njouleflow.count('items', int(sys.argv[1]))")
    workspace.succeed("sweep", "--param=n=1,100", "--repeat=1", "-o", "sweep.jf", "job.py", "{n}")
    page = show("sweep.jf", "--per=items")
    assert page.texts("[aria-label=Variants] thead th")[2] == "Joules per unit (items)"
    number, unit, _ = page.texts("[aria-label=Variants] tbody td:nth-child(3)")[1].split()
    joules = workspace.report("sweep.jf", "--per=items")["variants"][1]["per"]["joules"]
    assert float(number) * {"mJ": 1e-3, "µJ": 1e-6}[unit] == pytest.approx(joules, rel=0.06)


def test_with_no_reading_nothing_is_called_measured(show, workspace):
    samples = ["time_s,sensor,energy_j", "0,cpu0,5", "3,cpu0,5"]
    page = show(import_tables(workspace, "run.jf", samples, ["start_s,end_s,name", "1,2,a"]))
    assert page.find(".total").text == "No energy reading" and calls_in_table(page) == ["a"]
    assert "measured" not in page.find("body").text and "?" not in page.find("#table").text


def test_a_tuned_model_has_histories_a_roofline_and_the_trade_off(show, workspace):
    random = np.random.default_rng(0)
    x, weights = (random.normal(size=(256, 256)).astype(np.float32) for _ in range(2))
    np.save(workspace.folder / "x.npy", np.stack([x] * 4))
    model = save(workspace.folder, [node("MatMul", "x,w")], {"x": x[None]}, {"w": weights})
    np.save(workspace.folder / "one.npy", x[None])
    workspace.succeed("tune", model, "--input=x=x.npy", "--time-limit=4", "-o", "plan.json")
    workspace.succeed("run", model, "--input=x=one.npy", "--plan=plan.json", "-o", "model.jf")
    page = show("model.jf")
    captions = [text.split(":")[0] for text in page.texts(".histories figcaption")]
    assert captions == ["Latency", "Throughput", "Energy of a call", "Relative error against fp32"]
    charts = page.charts("operators")
    assert charts["Roofline"][0][0]["x"] > 20
    assert "The tuner's trade-off" in charts
    assert page.texts("#operators td").count("chosen") == 1


def test_a_job_shows_its_ranks_and_nodes(show, workspace):
    job = Job(node_names=NAMES[:3], call_name=NAMES[1], killed_at_s={2: 4.1})
    job.write(workspace.folder / "job")
    page = show("job")
    assert page.texts("#cluster tbody th")[:3] == [*NAMES[:2], f"{NAMES[2]} unfinished"]
    assert "6 ranks on 3 nodes" in page.find("#cluster").text
    assert "partial" in page.find("p.total").text
    assert list(page.charts("power")) == ["Power of all nodes"]
    assert page.evaluate("window.injected") is None
