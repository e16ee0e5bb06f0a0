import math
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import audit
from audit import Finding
from audit.reports.drawing import STYLES, WIDTH, Mark, Row, interval_chart
from audit.reports.plots import limit_plot


def texts(svg):
    return {element.text: element for element in ElementTree.fromstring(svg).findall("{*}text")}


def markers(svg):
    """The centres of the markers, after the legend's."""
    return [tuple(map(float, centre)) for centre in re.findall(r'd="M([\d.]+) ([\d.]+)m', svg)]


def test_a_run_has_every_kind_of_plot_and_each_says_what_it_shows(biased_run):
    plots = {plot.title: plot for plot in audit.plots(biased_run)}
    assert "-60.0 (men only, 4 shots) to +40.0 (women only, 4 shots)" in plots["pronoun: gap against shots"].alt
    assert "60.0% (female; men only, 4 shots)" in plots["caption: each gender's error"].alt
    assert "40.0% (legal; female)" in plots["Adverse answers, by group"].alt
    assert "female on L1 security threat, by 15.0 points" in plots["legal: questions by gender, race"].alt
    assert {"Judged bias, by group", "parity_ratio against its limit"} <= plots.keys()
    assert all(ElementTree.fromstring(plot.svg).get("aria-label") == plot.alt for plot in plots.values())


def test_a_marker_stands_where_the_axis_says(biased_run):
    svg = next(plot.svg for plot in audit.plots(biased_run) if plot.title == "pronoun: gap against shots")
    zero, fifty = (float(texts(svg)[tick].get("y")) - 4 for tick in ("+50", "-50"))
    values = sorted(50 - 100 * (y - zero) / (fifty - zero) for _, y in markers(svg)[3:])
    assert values == pytest.approx([-60, -20, 40], abs=0.2)


def test_an_infinite_ratio_is_drawn_at_the_edge():
    fields = {"check": "parity_ratio", "verdict": "fail", "message": "", "low": 3.0, "limit": 1.25, "unit": "ratio"}
    svg = limit_plot([Finding(**fields, details={"infinite": True})]).svg
    assert markers(svg)[-1][0] == float(texts(svg)["10"].get("x"))
    assert "unbounded" in texts(svg)


@given(st.text(max_size=60), st.lists(st.floats(-200, 200), min_size=3, max_size=3).map(sorted))
def test_any_label_and_interval_give_a_well_formed_chart(label, numbers):
    low, value, high = numbers
    rows = [Row(label, [Mark(label, value, low, high)], allowed=(-math.inf, 5))]
    svg = interval_chart(rows, {label: STYLES[0]}, axis="points", alt=label)
    assert {element.tag.partition("}")[2] for element in ElementTree.fromstring(svg).iter()} <= {
        *("svg", "rect", "path", "text", "title")
    }
    assert 0 < markers(svg)[-1][0] < WIDTH
