"""The controls that say how one source is read."""

from typing import Any

from PySide6.QtWidgets import QCompleter

from bpe_studio.gui.binding import Bound, Form, line
from bpe_studio.source import Source

_ENCODINGS = ["utf-8", "utf-16-le", "cp1252", "latin-1", "cp1251", "shift_jis", "gb18030", "euc_kr"]


class ReadingForm(Form):
    def __init__(self, source: Bound[Any]) -> None:
        super().__init__(source, Source)
        encoding = line(source, "encoding", "Encoding")
        encoding.setCompleter(QCompleter(_ENCODINGS, encoding))
        self.add_option("format", "Format")
        self.add_option("encoding", "Encoding", encoding)
        self.show_defaults({"format": "by extension", "encoding": "utf-8"})
