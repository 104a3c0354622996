"""The sheet with all training settings but the recipe and the size."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QDialog, QLayout, QTabWidget, QWidget

from bpe_studio.gui.binding import Form, line
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.layouts import column, row
from bpe_studio.gui.on_demand import Deferred
from bpe_studio.gui.settings import previews
from bpe_studio.gui.settings.chat import ChatPreview, add_chat_options
from bpe_studio.gui.settings.extending import BaseChooser, size_unit
from bpe_studio.gui.settings.special_tokens import SpecialTokensBox
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import button, label, named
from bpe_studio.plan import default_settings
from bpe_studio.project import DEFAULT_PHRASE_SAMPLE, Project
from bpe_studio.sizes import byte_size
from bpe_studio.source import has_shares

_SIZE = QSize(1080, 620)


class SettingsSheet(QDialog):
    def __init__(self, parent: QWidget, state: State, looks: Looks) -> None:
        super().__init__(parent)
        self.setWindowTitle("Training settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._looks = state, looks
        self._note = label("", "muted", wrap=True)
        self._pages = pages = named(QTabWidget(), "Settings pages")
        for title, build in {
            "Splitting": self._splitting,
            "Special tokens and chat": self._chat,
            "Learning": self._learning,
            "Extending": self._extending,
        }.items():
            pages.addTab(Deferred(build), title)
        done = button("Done", self.accept, "primary")
        footer = row((self._note, 1), done, margin=(18, 0, 14, 14))
        self.setLayout(column(pages, footer, spacing=0))
        done.setDefault(True)
        self.resize(parent.size().boundedTo(_SIZE))
        pages.currentChanged.connect(self._refresh)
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
        recipe, base = self._state.recipe, self._state.base
        model = base.full.model if base else None
        defaults = default_settings(recipe, model, has_shares(self._state.sources))._asdict()
        defaults["max_token_length"] = defaults["max_token_length"] or "No bound"
        defaults["split"] = "as the base" if base else recipe.spacing.split.name
        defaults["character_coverage"] = recipe.alphabet.coverage or ""
        defaults |= {"pattern": "Your own regular expression", "threads": "All cores"}
        defaults |= {"phrase_tokens": "None", "phrase_sample": byte_size(DEFAULT_PHRASE_SAMPLE)}
        defaults["normalizer"] = "as the base" if base else "none"
        for form in self.findChildren(Form):
            form.show_defaults(defaults)
            form.grey_out(self._state.unused_options)
        for specials in self.findChildren(SpecialTokensBox):
            specials.set_defaults(() if model else recipe.layout.default_specials)
        owner = f"The base, {base.name}," if base else f"The recipe {recipe.name}"
        page = self._pages.currentWidget()
        has_fixed = any(
            page
            and page.isAncestorOf(form)
            and form.controls.keys() & (self._state.unused_options - {"split"})
            for form in self.findChildren(Form)
        )
        self._note.setText(
            f"{owner} decides the settings that are greyed out." if has_fixed else ""
        )
