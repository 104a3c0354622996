import random
import xml.etree.ElementTree as ET

import pytest
from PySide6.QtCore import QPoint
from PySide6.QtTest import QTest

from bpe_studio.gui import theme
from bpe_studio.gui.plotting.charts import Line
from bpe_studio.gui.plotting.plot import Plot
from tests.gui.driver import LEFT, PLAIN


@pytest.fixture
def plot(qtbot, state):
    plot = Plot(state, "Plot", "Title", log=True)
    qtbot.addWidget(plot)
    plot.resize(300, 300)
    with qtbot.waitExposed(plot):
        plot.show()
    return plot


def texts(plot):
    """Those that are really drawn, after the title, each with its baseline."""
    found = ET.fromstring(plot._image("svg")).iterfind(".//{*}text")
    return [(text.text, float(text.get("y"))) for text in found][1:]


def labels(plot):
    """Of the left axis and of the bottom one."""
    drawn = texts(plot)
    lowest = max(y for _, y in drawn)
    return [text for text, y in drawn if y < lowest], [text for text, y in drawn if y == lowest]


def test_an_exported_image_names_its_lines(plot):
    plot.set_lines([Line([0, 1], [1, 2], 0, "<b>one</b>"), Line([0, 1], [2, 1], 1, "two")])
    assert [text for text, _ in texts(plot)[:2]] == ["<b>one</b>", "two"]


def test_a_bar_too_short_to_see_still_has_its_number(plot):
    plot.set_bars([("Latin", 31_000), ("Digits", 10)])
    assert [text.split() for text in labels(plot)[0]] == [["Latin", "31k"], ["Digits", "10"]]


def test_four_merges_get_plain_axes(plot):
    plot.set_lines([Line([1, 2, 3, 4], [9, 7, 7, 6])])
    assert labels(plot) == (["6", "7", "8", "9"], ["1", "2", "3", "4"])


def test_counts_that_fall_most_of_the_way_are_drawn_down_to_zero(plot):
    plot.set_lines([Line([1, 2, 3], [9, 5, 2])])
    assert labels(plot)[0][0] == "0"


def test_a_click_on_a_point_gives_its_x(plot, qtbot):
    plot.set_lines([Line([1, 100, 10_000], [1, 9, 1])])
    image, ink = plot.canvas.grab().toImage(), theme.LIGHT.lines[0]
    places = (QPoint(x, y) for y in range(image.height()) for x in range(image.width()))
    peak = next(place for place in places if image.pixelColor(place).name() == ink)
    with qtbot.waitSignal(plot.clicked) as click:
        QTest.mouseClick(plot.canvas, LEFT, PLAIN, peak)
    assert click.args == [pytest.approx(100, rel=0.1)]


@pytest.mark.parametrize("height", [84, 300])
def test_the_y_axis_has_several_labels_and_no_axis_repeats_one(plot, qtbot, height):
    plot.resize(300, height)
    qtbot.wait(10)
    rng = random.Random(0)
    for _ in range(60):
        low = rng.choice([1, rng.randrange(1, 300), rng.randrange(1, 10**7)])
        high = low + int(10 ** rng.uniform(-1, 8))
        scale = rng.choice([1, 0.001])
        plot.set_lines([Line([low, high], [high * scale, low * scale])])
        for shown, fewest in zip(labels(plot), (2, 1), strict=True):
            assert fewest <= len(set(shown)) == len(shown) <= 5, (low, high)
