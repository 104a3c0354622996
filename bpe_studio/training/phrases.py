"""Phrases: a second stage of training, whose merges may join words.

It continues the first stage's model as an extension would, but on pieces that span words. Nearly
all of those are distinct, so it reads only a sample.
"""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import replace

import numpy as np

from bpe_studio.batch import utf8
from bpe_studio.counting.counts import Counted
from bpe_studio.counting.listing import Listed
from bpe_studio.counting.memory import phrase_sample_advice
from bpe_studio.history import History, StopReason
from bpe_studio.model import Model
from bpe_studio.plan import Plan
from bpe_studio.progress import SourceSummary, Steps, Summary
from bpe_studio.source import has_shares
from bpe_studio.tokenizer import Tokenizer

Learn = Callable[[Steps[Counted], Plan], Steps[Tokenizer]]
CountSample = Callable[[Plan, Summary], Steps[Counted]]


def in_two_stages(
    learn: Learn, counting: Steps[Counted], count_sample: CountSample, plan: Plan
) -> Steps[Tokenizer]:
    """`count_sample` counts the second stage's text, given what the first stage read."""
    with closing(learn(counting, plan)) as steps:
        for report in steps:
            if report.finished:
                break
            yield replace(report, total=report.total + plan.phrase_tokens * bool(report.tokenizer))
    first = report
    assert first.tokenizer and first.summary
    words = first.tokenizer.model
    assert words.history
    so_far = Tokenizer(replace(words, history=replace(words.history, stop_reason="stopped")))
    second = second_stage(plan, words)
    counting = count_sample(second, first.summary)
    with phrase_sample_advice(), closing(learn(counting, second)) as steps:
        for report in steps:
            summary = first.summary
            if report.tokenizer and report.summary:
                model = report.tokenizer.model
                assert model.history
                so_far = Tokenizer(replace(model, history=_joined(words.history, model.history)))
                rare_tokens = summary.rare_tokens + report.summary.rare_tokens
                read = sum(source.text_bytes for source in report.summary.sources)
                phrase_bytes = read or model.history.text_bytes
                summary = summary._replace(rare_tokens=rare_tokens, phrase_bytes=phrase_bytes)
            # While the sample is counted, stopping must still keep the first stage's merges.
            yield replace(report, skipped=first.skipped, tokenizer=so_far, summary=summary)
    return so_far


def second_stage(plan: Plan, words: Model) -> Plan:
    extension = replace(plan, start=words, is_extension=True, phrase_tokens=0)
    return replace(extension, vocab_size=None, merges=plan.phrase_tokens)


def _joined(words: History, both: History) -> History:
    """One history, in which the sample's savings are scaled up to the whole corpus."""
    tokens_left = words.start_tokens - int(words.saved.sum())
    saved = np.rint(both.saved * (tokens_left / max(both.start_tokens, 1))).astype(np.int64)
    # If the words ran out early, the size was not reached, whatever the phrases did.
    reason: StopReason = words.stop_reason if both.stop_reason == "size" else both.stop_reason
    return replace(
        words,
        stop_reason=reason,
        counts=both.counts,
        real_counts=both.real_counts,
        saved=np.append(words.saved, saved),
        first_phrase=len(words.counts),
    )


def sampled(listed: Sequence[Listed], read: Sequence[SourceSummary], most: int) -> list[Listed]:
    """The sources, with samples that add up to about `most` bytes and keep the mix.

    With shares, each gets its share of the sample, and what it cannot fill goes to the others.
    Otherwise each gives the same fraction of its text, so that its weight still holds.
    """
    by_shares = has_shares(one.corpus.source for one in listed)
    claims = [one.share if by_shares else one.text_bytes for one in read]
    result, left, claims_left = list(listed), float(most), sum(claims)
    claiming = (number for number, claim in enumerate(claims) if claim)
    for number in sorted(claiming, key=lambda each: read[each].text_bytes / claims[each]):
        corpus, size = listed[number].corpus, read[number].text_bytes
        allowed = left * claims[number] / max(claims_left, claims[number])
        if allowed < size:
            source = replace(corpus.source, sample=max(int(allowed), 1))
            result[number] = listed[number]._replace(corpus=replace(corpus, source=source))
        left, claims_left = left - min(allowed, size), claims_left - claims[number]
    return result


class TextSample:
    """Keeps an even sample of texts that can be read only once."""

    def __init__(self, most_bytes: int) -> None:
        self.texts: list[str] = []
        self._most_bytes, self._bytes = most_bytes, 0
        self._seen, self._stride = 0, 1

    def add(self, text: str) -> None:
        if self._seen % self._stride == 0:
            self.texts.append(text[: self._most_bytes])
            self._bytes += len(utf8(self.texts[-1]))
        self._seen += 1
        while self._bytes > self._most_bytes and len(self.texts) > 1:
            self.texts, self._stride = self.texts[::2], 2 * self._stride
            self._bytes = sum(len(utf8(kept)) for kept in self.texts)
