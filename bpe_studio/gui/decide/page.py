"""The Decide page: Scorecard, Compare and Health, each with the whole window to itself."""

from PySide6.QtWidgets import QTabWidget

from bpe_studio.gui.decide.compare_tab import CompareTab
from bpe_studio.gui.decide.health_tab import HealthTab
from bpe_studio.gui.decide.scorecard.tab import ScorecardTab
from bpe_studio.gui.layouts import Card, column
from bpe_studio.gui.state import State
from bpe_studio.gui.widgets import named


class DecidePage(Card):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.tabs = named(QTabWidget(), "Analyses")
        self.tabs.addTab(ScorecardTab(state), "Scorecard")
        self.tabs.addTab(CompareTab(state), "Compare")
        self.tabs.addTab(HealthTab(state), "Health")
        self.setLayout(column(self.tabs, margin=1))
