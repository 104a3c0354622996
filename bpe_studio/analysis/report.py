"""A scorecard as one HTML page that stands alone: no script, no network, and no path."""

from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

from bpe_studio.analysis import curves
from bpe_studio.analysis.description import model_facts
from bpe_studio.analysis.scorecard import Scorecard
from bpe_studio.analysis.texts import cut_short
from bpe_studio.batch import utf8
from bpe_studio.display import token_groups
from bpe_studio.errors import BpeError
from bpe_studio.measures import MEASURES, RELATIVE, RELATIVE_TO_MODEL
from bpe_studio.outputs import whole_file
from bpe_studio.paths import PathLike
from bpe_studio.sizes import byte_size
from bpe_studio.tokenizer import Tokenizer

_QUOTED_CHARACTERS = 100


class _Stretch(NamedTuple):
    text: str
    tokens: int
    """0 for text that is dropped, and several where a character is cut."""
    is_unknown: bool = False


def write_report(
    card: Scorecard,
    path: PathLike,
    *,
    metric: str = RELATIVE,
    against: str | None = None,
    language: str | None = None,
    samples: bool = False,
) -> None:
    """Writes the page, all or nothing. It quotes a line of each text only with `samples`."""
    import jinja2  # Slow to import.

    if not isinstance(card, Scorecard):
        raise BpeError(f"expected a scorecard, not {type(card).__name__}: get one from scorecard")
    if not card.is_complete:
        raise BpeError("the scorecard has figures that are stale or missing: evaluate first")
    tables = {
        name: card.table(name, against, language) for name in dict.fromkeys([metric, *MEASURES])
    }
    if not card.languages and metric != RELATIVE_TO_MODEL:
        del tables[RELATIVE_TO_MODEL]  # It differs from the first only for parallel texts.
    numbered = list(enumerate(card.texts))
    series = {number: curves.series_on(card, number) for number, _ in numbered}
    models = {model.name: model for model in card.models}
    source = (files("bpe_studio.resources") / "report.html").read_text(encoding="utf-8")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters |= {"byte_size": byte_size, "number": "{:,}".format}
    page = environment.from_string(source).render(
        card=card,
        tables=[(MEASURES[name].title, sections) for name, sections in tables.items()],
        charts=[
            (text, curves.Chart(series[number])) for number, text in numbered if series[number]
        ],
        area=curves,
        models=[(model, model_facts(model.whole.model)) for model in models.values()],
        texts=[(text, card.results[number, 0]) for number, text in numbered],
        quotations=[(text, _quotation(card, number)) for number, text in numbered if samples],
    )
    inputs = [text.source.path for text in card.texts if text.source.path]
    with whole_file(path, inputs=inputs) as file:
        file.write(utf8(page))


def _quotation(card: Scorecard, number: int) -> list[tuple[str, int, list[_Stretch]]]:
    """For each model: its title, its number of tokens, and its cuts."""
    start = card.samples.get(number, "").strip()
    sentences = (line for line in start.splitlines() if len(line.strip()) > _QUOTED_CHARACTERS // 2)
    text = cut_short(next(sentences, start).strip(), _QUOTED_CHARACTERS)
    cuts = [list(_stretches(model.tokenizer, text, card.specials)) for model in card.models]
    return [
        (title, sum(stretch.tokens for stretch in stretches), stretches)
        for title, stretches in zip(card.titles, cuts, strict=True)
    ]


def _stretches(tokenizer: Tokenizer, text: str, specials: bool) -> Iterator[_Stretch]:
    for stretch, ids in token_groups(text, *tokenizer.annotate(text, specials=specials)):
        yield _Stretch(stretch, len(ids), tokenizer.model.unknown_id in ids)
