"""Tables that grow with the window's zoom, for a projector."""

from PySide6.QtWidgets import QHeaderView, QLabel, QTableView

from bpe_studio.gui.state import State
from bpe_studio.gui.theme import scaled_font


def _own_widths(view: QTableView) -> dict[int, int]:
    """Of the columns that do not take the spare room."""
    header = view.horizontalHeader()
    return {
        number: header.sectionSize(number)
        for number in range(header.count() - header.stretchLastSection())
        if header.sectionResizeMode(number) != QHeaderView.ResizeMode.Stretch
    }


def follow_zoom(state: State, *views: QTableView, caption: QLabel | None = None) -> None:
    """A caption keeps room for two lines, so that the tables under it do not jump."""
    widths = [_own_widths(view) for view in views]

    def apply() -> None:
        font = scaled_font(state.zoom)
        for view, own in zip(views, widths, strict=True):
            view.setFont(font)
            view.viewport().setFont(font)
            view.verticalHeader().setDefaultSectionSize(view.fontMetrics().height() + 9)
            for number, width in own.items():
                view.setColumnWidth(number, round(width * state.zoom))
        if caption is not None:
            caption.setFont(scaled_font(state.zoom**0.5))
            caption.setMinimumHeight(2 * caption.fontMetrics().lineSpacing())

    state.zoom_changed.connect(apply)
    apply()
