"""The Compare, Evaluate and Health tabs, which answer: which tokenizer should I ship?"""

from functools import partial

from PySide6.QtWidgets import QWidget

from bpe_studio.gui.state import State
from bpe_studio.gui.study.compare_tab import CompareTab
from bpe_studio.gui.study.evaluate_tab import EvaluateTab
from bpe_studio.gui.study.health_tab import HealthTab
from bpe_studio.gui.study.held_out import HeldOut
from bpe_studio.gui.study.parts import BuiltWhenShown


def study_tabs(state: State) -> list[tuple[str, QWidget]]:
    held_out = HeldOut(state)
    return [
        ("Compare", BuiltWhenShown(partial(CompareTab, state))),
        ("Evaluate", BuiltWhenShown(partial(EvaluateTab, state, held_out))),
        ("Health", BuiltWhenShown(partial(HealthTab, state, held_out))),
    ]
