"""The Compare, Evaluate and Health tabs, which answer: which tokenizer should I ship?

They import the analyses inside their jobs, because the window opens before Numba is loaded.
"""

from PySide6.QtWidgets import QWidget

from bpe_studio.gui.state import State
from bpe_studio.gui.study.compare_tab import CompareTab
from bpe_studio.gui.study.evaluate_tab import EvaluateTab
from bpe_studio.gui.study.health_tab import HealthTab
from bpe_studio.gui.study.held_out import HeldOut


def study_tabs(state: State) -> list[tuple[str, QWidget]]:
    held_out = HeldOut(state)
    return [
        ("Compare", CompareTab(state)),
        ("Evaluate", EvaluateTab(state, held_out)),
        ("Health", HealthTab(state, held_out)),
    ]
