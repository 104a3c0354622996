import re
from html.parser import HTMLParser

import pytest

import bpe_studio as bpe
from bpe_studio.analysis import curves
from bpe_studio.analysis.scoring import Ledger
from tests.analysis.samples import KINDS_OF_MODEL, SAID, TEXT, tokenizer, write

MARKUP = '"><script>alert(1)</script><img src=x>{{ 7 * 7 }}&amp;'


class Page(HTMLParser):
    """Every element, with its attributes and the text inside it."""

    def __init__(self, path):
        super().__init__()
        self.source, self.elements, self._open = path.read_text("utf-8"), [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": ""} | dict(attributes))
        self._open.append(self.elements[-1])

    def handle_endtag(self, tag):
        while self._open.pop()["tag"] != tag:
            pass

    def handle_data(self, data):
        for element in self._open:
            element["text"] += data

    def all(self, tag, role=None):
        found = [one for one in self.elements if one["tag"] == tag]
        return [one for one in found if role in (None, one.get("class"))]


def written(tmp_path, card, **options):
    bpe.write_report(card, tmp_path / "report.html", **options)
    return Page(tmp_path / "report.html")


def test_it_has_the_table_the_curves_and_the_training(tmp_path):
    models = {"large": tokenizer(), "small": tokenizer("characters")}
    parallel = [write(tmp_path, f"{name}.txt", text) for name, text in SAID.items()]
    card = bpe.scorecard(models, write(tmp_path, "own.txt", TEXT), parallel=parallel)
    page = written(tmp_path, card, against="small", language="Greek.txt")
    rows = [one["text"].split() for one in page.all("tr")]
    large, small = (len(one.encode(TEXT)) for one in models.values())
    assert ["own.txt", f"{large / small:.2f}×", "1.00×"] in rows
    assert ["Greek.txt", "1.00×", "1.00×"] in rows
    assert ["own.txt", str(large), str(small)] in rows
    assert page.all("td", "flagged") and "does not know" in page.all("ul")[0]["text"]
    assert "first-name" in page.all("dl")[1]["text"] and "380 tokens" in page.all("dl")[0]["text"]

    assert len([one for one in page.all("svg") if one.get("role") == "img"]) == 1 + len(SAID)
    labels = [one for one in page.all("text") if one["text-anchor"] == "end"]
    top = next(float(one["text"]) for one in labels if float(one["y"]) == curves.TOP + 4)
    height = (curves.BOTTOM - float(page.all("circle")[0]["cy"])) / (curves.BOTTOM - curves.TOP)
    assert height * top == pytest.approx(len(TEXT.encode()) / large, abs=0.02)


@pytest.mark.parametrize("kind", KINDS_OF_MODEL)
def test_it_holds_no_path_and_no_text_unless_asked(kind, tmp_path):
    secret = "the keeper hid 2 keys 猫🦊"
    card = bpe.scorecard(
        tokenizer(kind), [write(tmp_path, "a.txt", secret), bpe.Source(text=secret)]
    )
    page = written(tmp_path, card)
    assert not re.search(f"{tmp_path.name}|keeper|tower|猫", page.source)
    page = written(tmp_path, card, samples=True)
    assert tmp_path.name not in page.source
    assert [one["text"] for one in page.all("td", "cuts")] == [secret] * 2
    assert f"{len(tokenizer(kind).encode(secret))} tokens" in [
        one["text"] for one in page.all("td")
    ]


def test_names_and_tokens_stay_text_and_nothing_is_fetched(tmp_path):
    model = bpe.train_from_texts([MARKUP] * 2, pattern=f"{re.escape(MARKUP)}|.", merges=60)
    texts = [bpe.Source(text=MARKUP, name=MARKUP + suffix) for suffix in "ab"]
    card = bpe.scorecard({MARKUP: model, "lossy": tokenizer("classroom")}, texts, parallel=texts)
    page = written(tmp_path, card, samples=True)
    assert MARKUP in [one["text"] for one in page.all("bdi")]
    assert MARKUP in [one["text"] for one in page.all("span")]
    assert not [one for one in page.elements if one["tag"] in ("script", "img", "link", "a")]
    assert not re.search(r"https?:|url\(|@import", page.source)


def test_it_replaces_no_input_and_shows_no_gaps(tmp_path):
    path = write(tmp_path, "page.html", TEXT)
    card = bpe.scorecard(tokenizer(), path)
    with pytest.raises(bpe.BpeError, match="one of the inputs"):
        bpe.write_report(card, path)
    with pytest.raises(bpe.BpeError, match="stale or missing"):
        bpe.write_report(Ledger().card(card.models, card.texts), tmp_path / "report.html")
    with pytest.raises(bpe.BpeError, match="expected a scorecard"):
        bpe.write_report(card.rows, tmp_path / "report.html")
    assert [one.name for one in tmp_path.iterdir()] == ["page.html"]
