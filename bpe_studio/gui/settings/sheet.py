"""The sheet with all training settings but the recipe and the size."""

from functools import partial

from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QLayout, QWidget

from bpe_studio.chat.roles import current_settings
from bpe_studio.chat.settings import ChatSettings
from bpe_studio.gui.binding import Form, line
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.dialogs import Sheet
from bpe_studio.gui.on_demand import Deferred
from bpe_studio.gui.settings import previews
from bpe_studio.gui.settings.chat import ChatPreview, add_chat_options
from bpe_studio.gui.settings.extending import BaseChooser, size_unit
from bpe_studio.gui.settings.special_tokens import SpecialTokensBox
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import button
from bpe_studio.plan import default_settings
from bpe_studio.project import DEFAULT_PHRASE_SAMPLE, Project
from bpe_studio.sizes import byte_size
from bpe_studio.source import has_shares


def _defaults(state: State) -> dict[str, object]:
    """What each option stands for while it is not set."""
    recipe, base = state.recipe, state.base.full.model if state.base else None
    learning = default_settings(recipe, base, has_shares(state.sources))
    chat = current_settings(base) if base else ChatSettings()
    return learning._asdict() | {
        "max_token_length": learning.max_token_length or "No bound",
        "split": "as the base" if base else recipe.spacing.split.name,
        "pattern": "Your own regular expression",
        "normalizer": "as the base" if base else "none",
        "character_coverage": recipe.alphabet.coverage or "",
        "phrase_tokens": "None",
        "phrase_sample": byte_size(DEFAULT_PHRASE_SAMPLE),
        "threads": "All cores",
        "add_bos": chat.add_bos,
        "add_eos": chat.add_eos,
    }


class SettingsSheet(Sheet):
    def __init__(self, parent: QWidget, state: State, looks: Looks) -> None:
        super().__init__(parent, "Training settings", "Settings pages")
        self._state, self._looks = state, looks
        for title, build in {
            "Splitting": self._splitting,
            "Special tokens and chat": self._chat,
            "Learning": self._learning,
            "Extending": self._extending,
        }.items():
            self.pages.addTab(Deferred(build), title)
        self.add_buttons(button("Done", self.accept, "primary"))
        self.pages.currentChanged.connect(self._refresh)
        state.project_changed.connect(self._refresh)

    def _splitting(self) -> QLayout:
        form, pattern = self._form(), line(self._state.draft, "pattern", "Pattern")
        pattern.setFont(fixed_font())
        form.add_option("split", "Split")
        form.add_option("pattern", "Pattern", pattern)
        form.add_option("normalizer", "Normalizer")
        return form.with_preview(self._preview("Split preview", previews.pieces))

    def _chat(self) -> QLayout:
        form, state = self._form(explained=False), self._state
        form.add_option("special_tokens", "Special tokens", SpecialTokensBox(state.draft))
        add_chat_options(form, state.draft)
        preview = ChatPreview(lambda: partial(previews.untrained, state.project))
        preview.roles_found.connect(form.show_defaults)
        state.project_changed.connect(preview.invalidate)
        return form.with_preview(preview)

    def _learning(self) -> QLayout:
        form = self._form()
        form.add_option("min_count", "Minimum count")
        form.add_option("ties", "Ties")
        form.add_option("max_token_length", "Longest token")
        form.add_option("whole_characters", "Whole characters")
        form.add_option("character_coverage", "Character coverage")
        form.add_option("phrase_tokens", "Phrases")
        form.add_option("phrase_sample", "Sample for phrases")
        form.add_option("threads", "Threads")
        return form.with_preview(self._preview("Learning preview", previews.learned))

    def _extending(self) -> QLayout:
        form, state = self._form(), self._state
        form.add_option("base", "Extend", BaseChooser(state))
        form.add("Size counts", size_unit(state), "What the number beside the recipe stands for.")
        return form.with_preview(self._preview("Base preview", previews.under_base))

    def _form(self, *, explained: bool = True) -> Form:
        return Form(self._state.draft, Project, explained=explained)

    def _preview(self, name: str, make: previews.Make) -> QWidget:
        return previews.SourcePreview(self._state, self._looks, name, make)

    def showEvent(self, event: QShowEvent) -> None:
        super().showEvent(event)
        self._refresh()

    def _refresh(self) -> None:
        state, page = self._state, self.pages.currentWidget()
        base, unused, defaults = state.base, state.unused_options, _defaults(state)
        for form in self.findChildren(Form):
            form.show_defaults(defaults)
            form.grey_out(unused)
        for specials in self.findChildren(SpecialTokensBox):
            specials.set_defaults(() if base else state.recipe.layout.default_specials)
        # The split is also greyed out beside a pattern, which is the user's own doing.
        on_page = page.findChildren(Form) if page else []
        has_fixed = any(form.controls.keys() & (unused - {"split"}) for form in on_page)
        owner = f"The base, {base.name}," if base else f"The recipe {state.recipe.name}"
        self.note.setText(f"{owner} decides the settings that are greyed out." if has_fixed else "")
