"""The Decide page, which answers: which tokenizer should I ship?"""

from PySide6.QtWidgets import QTabWidget

from bpe_studio.gui.state import State
from bpe_studio.gui.study.compare_tab import CompareTab
from bpe_studio.gui.study.health_tab import HealthTab
from bpe_studio.gui.study.scorecard_tab import ScorecardTab
from bpe_studio.gui.widgets import Card, column, named


class DecidePage(Card):
    def __init__(self, state: State) -> None:
        super().__init__()
        self.tabs = named(QTabWidget(), "Analyses")
        self.tabs.addTab(ScorecardTab(state), "Scorecard")
        self.tabs.addTab(CompareTab(state), "Compare")
        self.tabs.addTab(HealthTab(state), "Health")
        self.setLayout(column(self.tabs, margin=1))
