import pytest
from PySide6.QtWidgets import QGraphicsView

from bpe_studio.gui.plot import Line, Plot


@pytest.fixture
def plot(qtbot, state):
    plot = Plot("Plot", "Title")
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
