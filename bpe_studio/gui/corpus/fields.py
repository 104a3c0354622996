"""The fields of the selected source's records, each with a few of its words, to tick."""

from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QTreeWidget, QTreeWidgetItem

from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import tooltip

_MOST_ROWS = 6
_LONGEST_SAMPLE = 100
_State = Qt.CheckState


class FieldList(QTreeWidget):
    def __init__(self, state: State, looks: Looks) -> None:
        super().__init__()
        self._state, self._looks = state, looks
        self._path: object = None
        self.setAccessibleName("Fields")
        self.setColumnCount(2)
        self.setColumnWidth(0, 170)
        self.setHeaderHidden(True)
        self.setRootIsDecorated(False)
        self.itemChanged.connect(self._write)
        looks.changed.connect(self._refresh)
        state.source.changed.connect(self._refresh)
        self._refresh()

    def _items(self) -> list[QTreeWidgetItem]:
        root = self.invisibleRootItem()
        return list(filter(None, map(root.child, range(root.childCount()))))

    def _write(self) -> None:
        ticked = [item.text(0) for item in self._items() if item.checkState(0) == _State.Checked]
        self._state.source.edit(field=ticked)
        self._refresh()

    def _refresh(self) -> None:
        source = self._state.source.value
        seen = self._looks.of(source).preview
        if seen is None and source is not None and source.path == self._path:
            return  # The file is being read again, after a tick.
        self._path = source.path if source else None
        found = {each.name: each.words for each in seen.candidates if each.words} if seen else {}
        read = [str(field) for field in source.fields] if source else []
        read = list(seen.chosen) if seen and seen.chosen else read
        # What is read need not be among those found: a chat is read by the name of its list.
        opening = "".join(seen.documents[:1])[:_LONGEST_SAMPLE] if seen and len(read) == 1 else ""
        words = {name: opening for name in read if name not in found} | found
        with QSignalBlocker(self):
            if list(words) != [item.text(0) for item in self._items()]:
                self.clear()
                self.addTopLevelItems([QTreeWidgetItem([name]) for name in words])
            for item, (name, sample) in zip(self._items(), words.items(), strict=True):
                item.setText(1, " ".join(sample.split()))
                item.setToolTip(0, tooltip(name))
                item.setCheckState(0, _State.Checked if name in read else _State.Unchecked)
        self.setVisible(bool(words))
        self.setFixedHeight(min(len(words), _MOST_ROWS) * max(self.sizeHintForRow(0), 0) + 8)
