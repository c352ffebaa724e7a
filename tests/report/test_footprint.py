import pytest

import jouleflow as jf
from support.commands import assert_refused
from support.imports import import_calls

RATES = ("--carbon-intensity=400", "--price=0.25", "--currency=EUR", "--pue=1.5")


@pytest.fixture
def recording(workspace):
    """It holds 3,600 J, which is 1 Wh: 30 W for 4 s, and 1,740 W more for 2 s."""
    return import_calls(workspace, "run.jf", [("fit", 2, 1740)])


def test_carbon_and_cost_follow_the_rates(workspace, recording):
    footprint = workspace.report(recording, *RATES, "--per=requests=100")["footprint"]
    assert footprint.pop("per") == pytest.approx(
        {"kwh": 1.5e-5, "grams_co2e": 0.006, "cost": 3.75e-6}
    )
    amounts = {"kwh": 0.0015, "grams_co2e": 0.6, "cost": 0.000375}
    rates = {"pue": 1.5, "grams_per_kwh": 400, "price_per_kwh": 0.25, "currency": "EUR"}
    assert footprint == pytest.approx({**amounts, **rates, "estimated": False})
    table = workspace.succeed("report", recording, *RATES, "--per=requests=100").stdout
    assert "Footprint: 1.50 Wh, 600 mg CO2e, costing 0.000375 EUR" in table
    assert "per request: 15.0 mWh, 6.00 mg CO2e, costing 3.75e-06 EUR" in table
    assert "what the sensors cover" in table


def test_only_what_was_asked_for_is_shown(workspace, recording):
    opened = jf.open(workspace.folder / recording)
    assert opened.report().footprint is None
    assert "Footprint" not in str(opened.report())
    clean = opened.report(carbon_intensity=0)
    assert (clean.footprint.grams_co2e, clean.footprint.cost, clean.footprint.pue) == (0, None, 1)
    assert "costing" not in str(clean)
    priced = opened.report(price=2, currency="\x1b[2J円", per="requests=4")
    assert priced.footprint.per.cost == pytest.approx(0.0005)
    assert priced.footprint.currency == "\x1b[2J円"
    assert "?[2J円" in str(priced)
    assert "CO2e" not in str(priced)
    with pytest.raises(jf.Error, match="PUE"):
        opened.report(pue=0)


@pytest.mark.parametrize(
    ("option", "cause"),
    [
        ("--carbon-intensity=-1", "carbon intensity"),
        ("--carbon-intensity=nan", "carbon intensity"),
        ("--carbon-intensity=France", "France"),
        ("--price=inf", "price"),
        ("--price=", "price"),
        ("--price=0,30", "comma"),
        ("--pue=0.9", "from 1 to 10"),
        ("--currency=EUR", "needs a price"),
    ],
)
def test_nonsense_is_refused(workspace, option, cause):
    assert_refused(workspace.jouleflow("report", "run.jf", option), 2, cause)


def test_run_checks_the_rates_first_and_marks_an_estimate(workspace):
    assert_refused(workspace.jouleflow("run", "--pue=0", "--", "touch", "ran"), 125, "PUE")
    assert not (workspace.folder / "ran").exists()
    result = workspace.succeed("run", "-o", "run.jf", *RATES, "--", "sleep", "0.05")
    assert "Footprint, ESTIMATED: " in result.stderr
    assert workspace.report("run.jf", *RATES)["footprint"]["estimated"]
