"""The controls that say how one source is read."""

from dataclasses import replace
from typing import Any

from PySide6.QtWidgets import QCompleter, QLineEdit

from bpe_studio.gui.binding import Bound, Form, Link, line
from bpe_studio.gui.widgets import named
from bpe_studio.source import Source

_ENCODINGS = ["utf-8", "utf-16-le", "cp1252", "latin-1", "cp1251", "shift_jis", "gb18030", "euc_kr"]


class ReadingForm(Form):
    def __init__(self, source: Bound[Any]) -> None:
        super().__init__(source, Source)
        encoding = line(source, "encoding", "Encoding")
        encoding.setCompleter(QCompleter(_ENCODINGS, encoding))
        self.add_option("format", "Format")
        self.add_option("field", "Field", field_line(source))
        self.add_option("encoding", "Encoding", encoding)
        self.show_defaults({"format": "by extension", "encoding": "utf-8"})


def field_line(source: Bound[Any]) -> QLineEdit:
    """For typing fields, with commas between them."""
    box = named(QLineEdit(placeholderText="Automatic"), "Field")
    link = Link(
        box,
        source,
        "field",
        lambda _: box.setText(", ".join(map(str, source.value.fields if source.value else ()))),
    )

    def write(text: str) -> None:
        names = tuple(name.strip() for name in text.split(",") if name.strip())
        link.write(replace(source.value, field=names).field)

    box.textChanged.connect(write)
    return box
