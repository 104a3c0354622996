"""Filling in a scorecard, without measuring anything twice."""

from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any
from weakref import WeakKeyDictionary

from bpe_studio.analysis.evaluation import EvaluationReport, Trial, source_name, trial_steps
from bpe_studio.analysis.inputs import NO_CORPUS, NOTHING_HELD_OUT, Tokenizers, named_tokenizers
from bpe_studio.analysis.metrics import Curve, Evaluation
from bpe_studio.analysis.scorecard import Entrant, Place, Scorecard
from bpe_studio.analysis.texts import Text, sample_of, texts_of
from bpe_studio.corpus import Corpus
from bpe_studio.errors import BpeError
from bpe_studio.parallel_texts import check_parallel
from bpe_studio.progress import OnProgress, run_to_end
from bpe_studio.project import Project
from bpe_studio.source import Sources, as_sources
from bpe_studio.tokenizer import Tokenizer


@dataclass(eq=False)
class _Version:
    """A text as long as its files stay the same."""

    fingerprint: Hashable
    sample: str


_Reading = tuple[_Version | None, bool]
"""A text, and whether special tokens are matched in it."""


@dataclass
class _Figures:
    """What is known of one model."""

    rows: dict[tuple[_Reading, int], Evaluation] = field(default_factory=dict)
    curves: dict[_Reading, Curve] = field(default_factory=dict)

    def add(self, reading: _Reading, row: Evaluation) -> None:
        self.rows[reading, row.vocab_size] = row
        if row.curve:
            self.curves[reading] = row.curve

    def lacks_curve(self, reading: _Reading, size: int) -> bool:
        row, curve = self.rows.get((reading, size)), self.curves.get(reading)
        return (row is None or row.tokens > 0) and (curve is None or curve.sizes[-1] < size)


class Ledger:
    """Every figure measured so far. One thread may ask for cards while another measures."""

    def __init__(self) -> None:
        self._versions: dict[Hashable, _Version] = {}
        self._are_alike: dict[tuple[_Version | None, ...], bool] = {}
        self._figures: WeakKeyDictionary[Tokenizer, _Figures] = WeakKeyDictionary()

    def card(
        self,
        models: Sequence[Entrant],
        texts: Sequence[Text],
        specials: bool = False,
        earlier: Scorecard | None = None,
    ) -> Scorecard:
        """Where a figure is not known, the earlier card's stands in, marked as stale."""
        results: dict[Place, Evaluation] = {}
        curves: dict[Place, Curve] = {}
        samples, stale = {}, set()
        for number, text in enumerate(texts):
            if version := self._versions.get(text.content):
                samples[number] = version.sample
            for index, model in enumerate(models):
                figures, place = self._figures.get(model.whole, _Figures()), (number, index)
                if row := figures.rows.get(((version, specials), model.size)):
                    results[place] = replace(row, model=model.name, source=source_name(text.source))
                elif earlier and (row := _stand_in(earlier, models, index, text)):
                    results[place] = row
                    stale.add(place)
                if curve := figures.curves.get((version, specials)):
                    curves[place] = curve
        sets = _parallel_sets(texts).items()
        unlike = [title for title, own in sets if not self._are_alike.get(self._key(own), True)]
        return Scorecard(models, texts, results, curves, samples, stale, specials, unlike)

    def _key(self, texts: Sequence[Text]) -> tuple[_Version | None, ...]:
        return tuple(self._versions.get(text.content) for text in texts)

    def look_at(self, text: Text, cancelled: Callable[[], bool] | None = None) -> Corpus:
        """Opens a text. If its files have changed, its figures are no longer known."""
        corpus, known = text.open(cancelled), self._versions.get(text.content)
        if known is None or known.fingerprint != corpus.fingerprint:
            self._versions[text.content] = _Version(corpus.fingerprint, sample_of(corpus))
        return corpus

    def steps(
        self,
        card: Scorecard,
        *,
        curves: bool = False,
        threads: int | None = None,
        cancelled: Callable[[], bool] | None = None,
    ) -> Generator[EvaluationReport, None, Scorecard]:
        """Measures what the card lacks. Of a model at several sizes, one curve serves all."""
        corpora = {text.content: self.look_at(text, cancelled) for text in card.texts}
        for own in _parallel_sets(card.texts).values():
            if self._key(own) not in self._are_alike:
                alike = _say_the_same({text.name: corpora[text.content] for text in own})
                self._are_alike[self._key(own)] = alike
        trials, destinations = [], []
        for model in dict.fromkeys(card.models):
            figures = self._figures.setdefault(model.whole, _Figures())
            largest = max(other.size for other in card.models if other.whole is model.whole)
            for content, corpus in corpora.items():
                reading = self._versions[content], card.specials
                curve = curves and model.size == largest and figures.lacks_curve(reading, largest)
                if curve or (reading, model.size) not in figures.rows:
                    trials.append(Trial(model.name, model.tokenizer, corpus, curve))
                    destinations.append((figures, reading))
        noted: tuple[Evaluation, ...] = ()
        for report in trial_steps(trials, specials=card.specials, threads=threads):
            if report.rows is not noted:
                noted = report.rows
                for (figures, reading), row in zip(destinations, noted, strict=False):
                    figures.add(reading, row)
            yield report
        return self.card(card.models, card.texts, card.specials)


def _parallel_sets(texts: Sequence[Text]) -> dict[str, list[Text]]:
    titles = dict.fromkeys(text.parallel for text in texts if text.parallel)
    return {title: [text for text in texts if text.parallel == title] for title in titles}


def _say_the_same(corpora: Mapping[str, Corpus]) -> bool:
    """Balancing refuses texts that do not. Here their other figures are still of use."""
    try:
        check_parallel(corpora)
    except BpeError:
        return False
    return True


def _stand_in(
    earlier: Scorecard, models: Sequence[Entrant], index: int, text: Text
) -> Evaluation | None:
    """The figure that stood in this very cell, at another size or with other reading options."""
    if [model.whole for model in models] != [model.whole for model in earlier.models]:
        return None
    for number, other in enumerate(earlier.texts):
        if (other.name, other.parallel) == (text.name, text.parallel):
            return earlier.results.get((number, index))
    return None


def chosen_texts(
    project: Project | None, added: Sources, parallel: Sources, **reading: Any
) -> list[Text]:
    """`reading` fills in what a source leaves open."""
    if project is not None:
        project = replace(project, sources=as_sources(project.sources, **reading))
    texts = texts_of(project, as_sources(added, **reading), as_sources(parallel, **reading))
    if not texts:
        raise BpeError(NO_CORPUS if project is None else NOTHING_HELD_OUT)
    return texts


def scorecard(
    tokenizers: Tokenizers,
    corpus: Sources | Project = (),
    *,
    parallel: Sources = (),
    specials: bool = False,
    curves: bool = True,
    threads: int | None = None,
    progress: OnProgress | None = None,
    **reading: Any,
) -> Scorecard:
    """Measures tokenizers on texts, or on a project's held-out and parallel texts.

    `parallel` names more texts, which all say the same, each in another language.
    """
    models = [Entrant(name, one, len(one)) for name, one in named_tokenizers(tokenizers).items()]
    project, added = (corpus, ()) if isinstance(corpus, Project) else (None, corpus)
    ledger = Ledger()
    card = ledger.card(models, chosen_texts(project, added, parallel, **reading), specials)
    return run_to_end(ledger.steps(card, curves=curves, threads=threads), progress)
