from PySide6.QtCore import Qt

from tests.gui.driver import cells


def scores(view):
    """The scorecard as a screen reader gets it: by section, then by line, a text for each model."""
    sections = {}
    for row, shown in enumerate(cells(view)):
        name = view.model().headerData(row, Qt.Orientation.Vertical)
        if shown[0].endswith("."):
            lines = sections[name] = {}
        else:
            lines[name] = shown
    return sections
