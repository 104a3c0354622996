"""The lower panels: tabs over the whole model, beside the details of one token or word."""

from PySide6.QtWidgets import QTabWidget, QWidget

from bpe_studio.gui.layouts import Splitter, card, column
from bpe_studio.gui.state import State
from bpe_studio.gui.vocabulary.candidates import CandidatesPanel
from bpe_studio.gui.vocabulary.table import VocabularyPanel
from bpe_studio.gui.vocabulary.token_details import TokenDetails
from bpe_studio.gui.vocabulary.why import WhyPanel
from bpe_studio.gui.vocabulary.words import WordsPanel
from bpe_studio.gui.widgets import named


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
        self.tabs.addTab(CandidatesPanel(state), "Candidates")
        self._details = named(QTabWidget(), "Details")
        self._details.addTab(self._token, "Token")
        self._details.addTab(self._why, "Why this split?")
        views, details = (card(column(tabs, margin=1)) for tabs in (self.tabs, self._details))
        self.setLayout(column(Splitter("browser", (views, 67), (details, 33))))
        self.vocabulary.table_changed.connect(self._token.set_table)
        state.selection_changed.connect(self._show_token)
        state.word_clicked.connect(self._show_why)

    def focus_search(self) -> None:
        self.tabs.setCurrentWidget(self.vocabulary)
        self.vocabulary.search.setFocus()
        self.vocabulary.search.selectAll()

    def _show_token(self) -> None:
        if self._state.selected_token is not None:
            self._details.setCurrentWidget(self._token)

    def _show_why(self) -> None:
        self._details.setCurrentWidget(self._why)
