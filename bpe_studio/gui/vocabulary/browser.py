"""The lower panels: tabs over the whole model, beside the details of one token or word."""

from PySide6.QtWidgets import QTabWidget, QWidget

from bpe_studio.gui.state import State
from bpe_studio.gui.study import study_tabs
from bpe_studio.gui.vocabulary.table import VocabularyPanel
from bpe_studio.gui.vocabulary.token_details import TokenDetails
from bpe_studio.gui.vocabulary.why import WhyPanel
from bpe_studio.gui.vocabulary.words import WordsPanel
from bpe_studio.gui.widgets import Card, column, named, splitter


class Browser(QWidget):
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state = state
        self.vocabulary = VocabularyPanel(state)
        self._token = TokenDetails(state)
        self._why = WhyPanel(state)
        self.tabs = named(QTabWidget(), "Views")
        self.tabs.addTab(self.vocabulary, "Vocabulary")
        self.tabs.addTab(WordsPanel(state), "Words")
        self._details = named(QTabWidget(), "Details")
        self._details.addTab(self._token, "Token")
        self._details.addTab(self._why, "Why this split?")
        self._own_tabs = self.tabs.count()
        for title, tab in study_tabs(state):
            self.tabs.addTab(tab, title)
        views_card, self._details_card = Card(), Card()
        views_card.setLayout(column(self.tabs, margin=1))
        self._details_card.setLayout(column(self._details, margin=1))
        self.setLayout(column(splitter("browser", views_card, self._details_card)))
        self.vocabulary.table_changed.connect(self._token.set_table)
        self.tabs.currentChanged.connect(self._make_room)
        state.selection_changed.connect(self._show_token)
        state.word_clicked.connect(self._show_why)

    def focus_search(self) -> None:
        self.tabs.setCurrentWidget(self.vocabulary)
        self.vocabulary.search.setFocus()
        self.vocabulary.search.selectAll()

    def show_next_tab(self) -> None:
        self.tabs.setCurrentIndex((self.tabs.currentIndex() + 1) % self.tabs.count())
        self.tabs.setFocus()

    def _make_room(self) -> None:
        """The study tabs have wide tables, and take the details' room as well."""
        self._details_card.setVisible(self.tabs.currentIndex() < self._own_tabs)

    def _show_token(self) -> None:
        if self._state.selected_token is not None:
            self._details.setCurrentWidget(self._token)

    def _show_why(self) -> None:
        self._details.setCurrentWidget(self._why)
