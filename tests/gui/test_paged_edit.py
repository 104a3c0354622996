"""The editor against a plain string, with texts far longer than its page."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QInputMethodEvent, QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QScrollBar

from bpe_studio import limits
from bpe_studio.gui.inspector.paged_edit import PagedEdit

TEXTS = {
    "short": "a\r\n🦊\xa0b",
    "lines": "".join(f"line {number} 🦊\r\n" for number in range(4000)),
    "one line": "".join(f"{number}🦊\xa0 " for number in range(9000)),
    "blank lines": "\n" * 30_000,
}


@pytest.fixture
def editor(qtbot):
    editor = PagedEdit()
    qtbot.addWidget(editor)
    editor.resize(400, 200)
    editor.show()
    return editor


def press(editor, keys):
    QTest.keySequence(editor, QKeySequence(keys))
    QApplication.processEvents()


def drag_bar(editor, share):
    for bar in editor.findChildren(QScrollBar):
        if bar.isVisible():
            bar.setValue(int(bar.maximum() * share))
    QApplication.processEvents()


shares = st.floats(0, 1)
actions = st.one_of(
    st.tuples(st.just("select"), shares, shares),
    st.tuples(st.just("place"), shares),
    st.tuples(st.just("scroll"), shares),
    st.tuples(st.just("type"), st.sampled_from("l1 ")),
    st.tuples(
        st.sampled_from(["paste", "compose"]), st.sampled_from(["\r\n", "猫🦊", "␍", "x" * 9000])
    ),
    st.tuples(st.sampled_from(["Backspace", "Return", "Ctrl+A", "Ctrl+X"])),
)


@pytest.mark.parametrize("shape", TEXTS)
@settings(max_examples=30)
@given(steps=st.lists(actions, min_size=3, max_size=12))
def test_edits_equal_those_of_a_string_and_undo_restores_it(editor, shape, steps):
    text, start, end = TEXTS[shape], 0, 0
    editor.set_text(text)
    for action, *values in steps:
        inserted = None
        if action in ("select", "place"):
            anchor, caret = int(values[0] * len(text)), int(values[-1] * len(text))
            editor.select(anchor, caret)
            start, end = sorted((anchor, caret))
        elif action == "scroll":
            drag_bar(editor, values[0])
        elif action == "type":
            QTest.keyClick(editor, inserted := values[0])
        elif action == "paste":
            QApplication.clipboard().setText(inserted := values[0])
            press(editor, "Ctrl+V")
        elif action == "compose":
            event = QInputMethodEvent()
            event.setCommitString(inserted := values[0].replace("\r\n", "é"))
            QApplication.sendEvent(editor, event)
        else:
            press(editor, action)
            if action == "Ctrl+A":
                start, end = 0, len(text)
            elif action == "Ctrl+X" and start < end:
                assert QApplication.clipboard().text() == text[start:end]
            elif action == "Backspace" and start == end:
                start = max(start - 1, 0)
            inserted = {"Ctrl+A": None, "Return": "\n"}.get(action, "")
        if inserted is not None:
            text = text[:start] + inserted + text[end:]
            start = end = start + len(inserted)
        QApplication.processEvents()
        assert editor.text == text and editor.selection == (start, end)
    for _ in steps:
        press(editor, "Ctrl+Z")
    assert editor.text == TEXTS[shape]


@pytest.mark.parametrize("shape", ["lines", "one line"])
def test_paging_down_passes_through_all_the_text(editor, shape):
    editor.set_text(text := TEXTS[shape][:15_000])
    seen = editor.visible_range()[1]
    for _ in range(300):
        press(editor, "PgDown")
        top, bottom = editor.visible_range()
        assert top <= seen + 100 and editor.document().characterCount() < 9000
        seen = bottom
    assert seen == len(text)


def test_shift_keys_select_across_pages(editor):
    editor.set_text(text := TEXTS["lines"])
    for _ in range(400):
        press(editor, "Shift+Down")
    press(editor, "Ctrl+C")
    assert QApplication.clipboard().text() == "".join(text.splitlines(True)[:400])
    press(editor, "Left")
    assert editor.selection == (0, 0)


def test_a_draft_of_an_input_method_is_not_yet_text(editor):
    editor.set_text("a\rb")
    editor.select(2, 2)
    QApplication.sendEvent(editor, QInputMethodEvent("ねこ", []))
    assert editor.text == "a\rb"
    commit = QInputMethodEvent()
    commit.setCommitString("猫")
    QApplication.sendEvent(editor, commit)
    assert editor.text == "a\r猫b"


def test_typing_past_the_limit_is_undone(editor, qtbot, monkeypatch):
    monkeypatch.setattr(limits, "INSPECTOR_CHARACTERS", 3)
    editor.set_text("abc")
    with qtbot.waitSignal(editor.refused):
        QTest.keyClick(editor, Qt.Key.Key_X)
    qtbot.waitUntil(lambda: editor.document().toPlainText() == "abc")
    assert editor.text == "abc"
