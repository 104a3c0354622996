import random

import pytest
from PySide6.QtGui import QPainter, QPicture
from PySide6.QtWidgets import QApplication, QGraphicsView

from bpe_studio.gui.plot import Line, Plot


@pytest.fixture
def plot(qtbot, state):
    plot = Plot(state, "Plot", "Title", log=True)
    qtbot.addWidget(plot)
    plot.resize(300, 300)
    with qtbot.waitExposed(plot):
        plot.show()
    return plot


def chart(plot):
    return plot.findChild(QGraphicsView).getPlotItem()


@pytest.mark.parametrize("heights", [(10, 9, 0), (10, 1, 0), (10, 6, 0)])
def test_the_legend_hides_no_line(plot, qtbot, heights):
    plot.set_lines([Line([0, 1], [y, y], f"at {y}") for y in heights])
    qtbot.wait(10)
    covered = chart(plot).vb.mapSceneToView(chart(plot).legend.sceneBoundingRect()).boundingRect()
    assert 0 < covered.top() < covered.bottom() < 10
    assert not any(covered.top() <= y <= covered.bottom() for y in heights)


def test_a_bar_too_short_to_see_still_has_its_number(plot):
    plot.set_bars([("Latin", 31_000), ("Digits", 10)])
    (ticks,) = chart(plot).getAxis("left")._tickLevels
    assert [text.split() for _, text in ticks] == [["Latin", "31k"], ["Digits", "10"]]


def labels(plot, side):
    """Those that are really drawn."""
    QApplication.processEvents()
    picture = QPicture()
    with QPainter(picture) as painter:
        _, _, texts = chart(plot).getAxis(side).generateDrawSpecs(painter)
    return [text for _, _, text in texts]


def test_four_merges_get_plain_axes(plot):
    plot.set_lines([Line([1, 2, 3, 4], [9, 7, 7, 6])])
    assert labels(plot, "bottom") == ["1", "2", "3", "4"]
    assert labels(plot, "left") == ["6", "7", "8", "9"]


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
        for side, fewest in (("left", 2), ("bottom", 1)):
            assert fewest <= len(set(labels(plot, side))) == len(labels(plot, side)) <= 5, (
                low,
                high,
            )
