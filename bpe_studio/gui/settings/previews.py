"""What the settings do to the selected source's first documents."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from bpe_studio.errors import BpeError
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.inspector.spans import Spans
from bpe_studio.gui.inspector.token_text import TokenText
from bpe_studio.gui.jobs import Job
from bpe_studio.gui.layouts import column
from bpe_studio.gui.messages import Hint, Notice
from bpe_studio.gui.on_demand import OnDemand
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import label, named
from bpe_studio.gui.wording import counted
from bpe_studio.model import Model
from bpe_studio.plan import Plan, make_plan
from bpe_studio.progress import run_to_end
from bpe_studio.project import Project
from bpe_studio.source import Source
from bpe_studio.splitting.steps import why_slow
from bpe_studio.tokenizer import Tokenizer
from bpe_studio.training.steps import training_steps

_STAND_IN = "It's 2048 words: don't split किताब, the lower words or the lowest!"
_MERGES_TRIED = 200


class Shown(NamedTuple):
    text: str
    spans: Spans | None
    caption: str


Make = Callable[[Project, str], Shown]


def _plan(project: Project) -> Plan:
    _require_open_base(project)
    return make_plan(replace(project, vocab_size=None, merges=0))


def _require_open_base(project: Project) -> None:
    if not isinstance(project.base, Tokenizer | None):  # Each keystroke would open it again.
        raise BpeError(f"the base {project.base} is not open, so there is no preview")


def untrained(project: Project) -> Model:
    return _plan(project).start


def pieces(project: Project, text: str) -> Shown:
    plan = _plan(replace(project, chat_template=None))
    cut = plan.piece_rules.pipeline().split_text(text)
    gap = plan.recipe.spacing.marker.decode()
    lengths = np.array([len(piece) for piece in cut], np.int64)
    ends = np.cumsum(lengths + len(gap)) - len(gap)
    caption = f"{counted(len(cut), 'piece')}. No token crosses from one piece to the next."
    if reason := why_slow(*plan.start.conventions.presplits, plan.start.split):
        caption += f" {reason}"
    return Shown(gap.join(cut), Spans(np.arange(len(cut)), ends - lengths, ends), caption)


def learned(project: Project, text: str) -> Shown:
    _require_open_base(project)
    trial = replace(
        project,
        sources=(Source(text=text),),
        vocab_size=None,
        merges=_MERGES_TRIED,
        phrase_tokens=_MERGES_TRIED // 5 if project.phrase_tokens else None,
        hold_out=None,
        chat_template=None,
    )
    tokenizer = run_to_end(training_steps(trial))
    caption = f"after at most {_MERGES_TRIED} merges that were learned from this text alone."
    return _encoded(tokenizer, text, caption)


def under_base(project: Project, text: str) -> Shown:
    if isinstance(project.base, Tokenizer):
        first = len(project.base.model.tokens)
        return _encoded(project.base, text, f"under the base. New IDs start at {first:,}.")
    return Shown(text, None, "Open a model in the main window and choose it here, to extend it.")


def _encoded(tokenizer: Tokenizer, text: str, caption: str) -> Shown:
    spans = Spans(*tokenizer.annotate(text))
    return Shown(text, spans, f"{counted(len(spans.ids), 'token')} {caption}")


class SourcePreview(OnDemand):
    def __init__(
        self,
        state: State,
        looks: Looks,
        name: str,
        make: Make,
        stand_in: str = _STAND_IN,
    ) -> None:
        """`stand_in` is the text to use while no source has any."""
        super().__init__()
        self._state, self._looks, self._make, self._stand_in = state, looks, make, stand_in
        self._sample = ""
        self._text = named(TokenText(), name)
        self._text.setReadOnly(True)
        self._hint = Hint(self._text)
        self._caption = named(label("", "caption", wrap=True), f"{name} caption")
        self._problem = Notice(f"{name} message")
        self._job = Job(self, failed=self._fail)
        self.setLayout(column(self._text, self._problem, self._caption, spacing=4))
        for changed in (state.project_changed, state.source.changed, looks.changed):
            changed.connect(self.invalidate)

    def refresh(self) -> None:
        look = self._looks.of(self._state.source.value)
        sample = look.text if look.preview or not self._stand_in else ""
        if (sample := sample or self._stand_in) != self._sample:
            self._sample = sample
            self._text.set_text("")  # This scrolls back to the top.
            self._show(Shown(sample, None, ""))  # The engine may still be compiling.
        self._hint.setText("" if sample else "The selected source's first documents appear here.")
        self._job.cancel()
        if sample and (look.preview or self._stand_in):
            self._job.run(partial(self._make, self._state.project, sample), self._show)

    def _show(self, shown: Shown) -> None:
        self._problem.dismiss()
        self._caption.setText(shown.caption)
        if shown.text != self._text.text:
            self._text.set_text(shown.text)
        self._text.set_tokens(shown.spans)

    def _fail(self, message: str) -> None:
        self._show(Shown(self._sample, None, ""))
        self._problem.show_error(message)
