"""The sheet with all training settings but the recipe and the size."""

from functools import partial

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QDialog, QTabWidget, QWidget

from bpe_studio.gui.binding import Form, line
from bpe_studio.gui.corpus.looks import Looks
from bpe_studio.gui.settings import previews
from bpe_studio.gui.settings.chat import ChatPreview, add_chat_options
from bpe_studio.gui.settings.extending import BaseChooser, size_unit
from bpe_studio.gui.settings.special_tokens import SpecialTokensBox
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import fixed_font
from bpe_studio.gui.widgets import button, column, holder, label, named, row, scrolling
from bpe_studio.plan import default_settings
from bpe_studio.project import Project

_SIZE = QSize(1080, 620)


class SettingsSheet(QDialog):
    def __init__(self, parent: QWidget, state: State, looks: Looks) -> None:
        super().__init__(parent)
        self.setWindowTitle("Training settings")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self._state, self._forms, draft = state, list[Form](), state.draft
        self._pages = named(QTabWidget(), "Settings pages")
        self._specials = SpecialTokensBox(draft)
        self._note = label("", "muted", wrap=True)
        pattern = line(draft, "pattern", "Pattern")
        pattern.setFont(fixed_font())

        chat = ChatPreview(lambda: partial(previews.untrained, state.project))
        state.project_changed.connect(chat.invalidate)

        def preview(name: str, make: previews.Make) -> QWidget:
            return previews.Preview(state, looks, name, make)

        form = self._add_page("Splitting", preview("Split preview", previews.pieces))
        form.add_option("split", "Split")
        form.add_option("pattern", "Pattern", pattern)
        form.add_option("normalizer", "Normalizer")

        form = self._add_page("Special tokens and chat", chat, explained=False)
        form.add_option("special_tokens", "Special tokens", self._specials)
        add_chat_options(form, draft)
        chat.roles_found.connect(form.show_defaults)

        form = self._add_page("Learning", preview("Learning preview", previews.learned))
        form.add_option("min_count", "Minimum count")
        form.add_option("ties", "Ties")
        form.add_option("max_token_length", "Longest token")
        form.add_option("threads", "Threads")

        form = self._add_page("Extending", preview("Base preview", previews.under_base))
        form.add_option("base", "Extend", BaseChooser(state))
        form.add("Size counts", size_unit(state), "What the number beside the recipe stands for.")

        done = button("Done", self.accept, "primary")
        footer = row((self._note, 1), done, margin=(18, 0, 14, 14))
        self.setLayout(column(self._pages, footer, spacing=0))
        done.setDefault(True)
        self.resize(parent.size().boundedTo(_SIZE))
        state.project_changed.connect(self._refresh)
        self._refresh()

    def _add_page(self, title: str, preview: QWidget, *, explained: bool = True) -> Form:
        self._forms.append(form := Form(self._state.draft, Project, explained=explained))
        layout = row((scrolling(column(form, None)), 1), (preview, 1), spacing=20, margin=16)
        self._pages.addTab(holder(layout), title)
        return form

    def _refresh(self) -> None:
        recipe, base = self._state.recipe, self._state.base
        model = base.full.model if base else None
        defaults = default_settings(recipe, model)._asdict()
        defaults["max_token_length"] = defaults["max_token_length"] or "No bound"
        defaults["split"] = "as the base" if base else recipe.spacing.split.name
        defaults |= {"pattern": "Your own regular expression", "threads": "All cores"}
        defaults["normalizer"] = "as the base" if base else "none"
        for form in self._forms:
            form.show_defaults(defaults)
            form.grey_out(self._state.unused_options)
        specials = () if model else recipe.layout.default_specials
        self._specials.set_defaults(tuple(specials))
        owner = f"The base, {base.name}," if base else f"The recipe {recipe.name}"
        has_fixed = self._state.unused_options - {"split"}
        self._note.setText(
            f"{owner} decides the settings that are greyed out." if has_fixed else ""
        )
