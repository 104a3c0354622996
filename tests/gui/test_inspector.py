import html.parser
from itertools import pairwise

import pytest
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QFileDialog

import bpe_studio
from bpe_studio import limits
from bpe_studio.gui.theme import DARK, LIGHT
from tests.gui.driver import LEFT, PLAIN, cells

TEXT, IDS = "Text to inspect", "Token IDs"


@pytest.fixture
def app(app, sample_tokenizer):
    app.show(sample_tokenizer)
    return app


def listed(app):
    return [int(word) for word in app[IDS].toPlainText().split()]


def boxes(app, name=TEXT):
    return sorted(app[name].token_layout().boxes, key=lambda box: box.number)


@pytest.mark.parametrize(
    "text",
    [
        "a\r\nb\rc",
        "no\xa0break",
        "x<i>y &amp; z",
        "a\u2028b\u2029c\x00\x85\ufdd0\ufffc",
        "a🦊b",
        "a\ufeffmark",
    ],
)
def test_pasted_text_stays_exact_through_edits_undo_and_copy(app, sample_tokenizer, text):
    app.paste(TEXT, text)
    assert listed(app) == sample_tokenizer.encode(text)
    QTest.keyClicks(app[TEXT], "end")
    app.press("Ctrl+Home")
    app.press("Del")
    app.settle()
    assert listed(app) == sample_tokenizer.encode(text[1:] + "end")
    app.press("Ctrl+Z")
    app.press("Ctrl+Z")
    app.settle()
    assert listed(app) == sample_tokenizer.encode(text)
    QApplication.clipboard().clear()
    app.press("Ctrl+A")
    app.press("Ctrl+C")
    assert QApplication.clipboard().text() == text


def test_counts_and_copied_ids(app, sample_tokenizer):
    app.paste(TEXT, "the 猫")
    ids = sample_tokenizer.encode("the 猫")
    assert app["Counts"].text().startswith(f"{len(ids)} tokens  ·  5 characters  ·  7 bytes")
    app.click("Copy IDs")
    app.settle()
    assert QApplication.clipboard().text() == " ".join(map(str, ids))


def test_a_character_of_several_tokens_is_drawn_once_and_counted(app):
    app.show(bpe_studio.train_from_texts(["x"], merges=0))
    app.paste(TEXT, "a🦊b")
    assert [count for _, count in app[TEXT].token_layout().shared] == [4]
    found = boxes(app)
    assert [box.offset for box in found] == [0, 1, 1, 1, 1, 2]
    assert all(a.rect.right() == pytest.approx(b.rect.left()) for a, b in pairwise(found))


def test_a_letter_and_its_vowel_sign_are_one_character(app):
    app.show(bpe_studio.train_from_counts({"क": 2, "ि": 2}))
    app.paste(TEXT, "ककि")
    assert [count for _, count in app[TEXT].token_layout().shared] == [2]
    assert [box.offset for box in boxes(app)] == [0, 1, 1]


def test_a_joined_emoji_is_one_character(app):
    app.show(bpe_studio.train_from_texts(["x"], merges=0))
    app.paste(TEXT, "a👩\u200d👩\u200d👧b")
    assert [count for _, count in app[TEXT].token_layout().shared] == [18]


def test_right_to_left_tokens_run_leftwards(app):
    app.show(bpe_studio.train_from_texts(["كتاب جديد قديم"] * 2))
    app.paste(TEXT, "كتاب جديد قديم")
    found = boxes(app)
    assert [box.number for box in found] == [0, 1, 2]
    assert all(a.rect.left() == pytest.approx(b.rect.right(), abs=1) for a, b in pairwise(found))


def test_each_token_is_painted_in_its_own_colour(app):
    app.paste(TEXT, "the library and the river")
    image = app[TEXT].viewport().grab().toImage()
    corners = [(int(box.rect.center().x()), int(box.rect.top()) + 1) for box in boxes(app)]
    assert [image.pixelColor(*at).name() for at in corners] == list(
        (LIGHT.tokens * 3)[: len(corners)]
    )


@pytest.mark.parametrize("theme", [LIGHT, DARK])
def test_text_is_readable_on_every_token_colour(theme):
    def luminance(name):
        linear = [((part + 0.055) / 1.055) ** 2.4 for part in QColor(name).getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    for fill in theme.tokens:
        low, high = sorted([luminance(fill), luminance(theme.text)])
        assert high / low >= 4.5


def test_dropped_text_is_dimmed_and_unknown_characters_stand_out(app):
    app.show(bpe_studio.train_from_texts(["red red"], recipe="classroom"))
    app.paste(TEXT, "red!!rez")
    layout = app[TEXT].token_layout()
    (dropped,) = layout.dropped
    assert dropped.left() == boxes(app)[0].rect.right()
    (unknown,) = [box for box in layout.boxes if box.id == app.state.tokenizer.model.unknown_id]
    image = app[TEXT].viewport().grab().toImage()
    at = int(unknown.rect.center().x()), int(unknown.rect.top()) + 3
    assert image.pixelColor(*at).name() == LIGHT.error_fill


def test_the_whitespace_switch_changes_the_picture_and_not_the_text(app):
    app.paste(TEXT, "a b\tc\nd")
    app["Show whitespace"].setFocus()
    before = app[TEXT].viewport().grab().toImage()
    app.click("Show whitespace")
    assert app[TEXT].viewport().grab().toImage() != before and app.state.text == "a b\tc\nd"


def test_hovering_links_a_token_and_its_id_both_ways(app):
    app.paste(TEXT, "the library and the river")
    QTest.mouseMove(app[TEXT].viewport(), boxes(app)[1].rect.center().toPoint())
    app.wait(lambda: app[IDS].linked_number == 1)
    QTest.mouseMove(app[IDS].viewport(), boxes(app, IDS)[3].rect.center().toPoint())
    app.wait(lambda: app[TEXT].linked_number == 3)


def test_special_tokens_are_text_until_switched_on(app, sample_tokenizer):
    app.paste(TEXT, "<|endoftext|>")
    assert len(listed(app)) > 1
    app.click("Match special tokens")
    app.settle()
    assert listed(app) == [0]


def test_pasted_ids_are_decoded(app, sample_tokenizer):
    ids = sample_tokenizer.encode("the 猫\r\n<|endoftext|>", specials=True)
    app.paste(IDS, str(ids))
    assert app[TEXT].toPlainText() == "the 猫\r\n<|endoftext|>" and app.state.match_specials
    assert not app["Inspector message"].isVisible()
    for bad, cause in [("5 99999", "99999"), ("5 -1", "-1"), ("5 five", "five")]:
        app.paste(IDS, bad)
        assert cause in app["Inspector message"].text() and app.state.text.startswith("the 猫")


def test_typed_ids_stay_even_where_the_model_would_choose_others(app, sample_tokenizer):
    typed = " ".join(str(sample_tokenizer.vocab[letter]) for letter in "the")
    app[IDS].setFocus()
    for key in typed:
        QTest.keyClick(app[IDS], key)
        app.settle()
    assert (app[IDS].toPlainText(), app.state.text) == (typed, "the")
    assert "other IDs" in app["Inspector message"].text()
    app.paste(TEXT, "and")
    assert listed(app) == sample_tokenizer.encode("and")


def test_a_long_text_lists_the_visible_ids_and_copies_them_all(app, sample_tokenizer):
    text = "".join(f"the {number} rivers " for number in range(20_000))
    app.paste(TEXT, text)
    ids = sample_tokenizer.encode(text)
    assert listed(app) == ids[-len(listed(app)) :]
    app.press("Ctrl+Home")
    app.wait(lambda: listed(app) == ids[: len(listed(app))])
    app.click("Copy IDs")
    app.settle()
    assert QApplication.clipboard().text().split() == list(map(str, ids))


def test_text_past_the_limit_is_refused(app):
    app.paste(TEXT, "kept")
    app.paste(TEXT, "x" * (limits.INSPECTOR_CHARACTERS + 1))
    assert "10,000,000" in app["Inspector message"].text() and app.state.text == "kept"


def test_a_click_explains_the_word(app):
    app.show(bpe_studio.train_from_counts({"low": 5, "lot": 2}, merges=2, recipe="characters"))
    app.paste(TEXT, "a slow day")
    box = next(box for box in boxes(app) if box.offset == 3)
    QTest.mouseClick(app[TEXT].viewport(), LEFT, PLAIN, box.rect.center().toPoint())
    app.settle()
    assert cells(app["Merges in order"]) == [["1", "l o", "7"], ["2", "lo w", "5"]]
    assert app["Split tree"].isVisible()
    assert app["Split tree"].accessibleDescription() == "s ((l + o) + w) </w>"
    app.press("Ctrl+[")
    app.settle()
    assert cells(app["Merges in order"]) == [["1", "l o", "7"]]


def test_longest_match_shows_its_candidates(app):
    app.show(bpe_studio.train_from_counts({"abc": 5, "ab": 2}, recipe="longest-match"))
    app.paste(TEXT, "abc")
    app.press("Ctrl+I")
    app.settle()
    assert [row[:2] for row in cells(app["Merges in order"])] == [
        ["wins", "abc"],
        ["", "ab"],
        ["", "a"],
    ]


def test_the_html_export_holds_the_very_text(app, tmp_path, monkeypatch):
    class Page(html.parser.HTMLParser):
        text, tags = "", ()

        def handle_starttag(self, tag, attributes):
            self.tags += (tag,)

        def handle_data(self, data):
            self.text += data if "main" in self.tags else ""

    path, text = tmp_path / "page.html", "<script>x</script> &amp; 🦔\r\n"
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    app.paste(TEXT, text)
    app.click("Export the coloured text as HTML")
    app.settle()
    page = Page()
    page.feed(path.read_text(encoding="utf-8"))
    assert page.text == text + "\n" and "script" not in page.tags


def test_a_tab_is_a_few_characters_wide(app):
    assert app[TEXT].tabStopDistance() <= app[TEXT].fontMetrics().horizontalAdvance("0000")
