"""The window's tests run off screen, with settings and data in a temporary folder."""

import pytest
from PySide6.QtCore import QSettings

import bpe_studio
from bpe_studio import warmup
from bpe_studio.gui import jobs
from bpe_studio.gui.corpus.adding import SAMPLE_CORPUS
from bpe_studio.gui.state import State
from bpe_studio.gui.theme import Theme
from tests.gui.driver import Driver


@pytest.fixture(autouse=True)
def _isolated(qapp, tmp_path):
    qapp.setOrganizationName("bpe-studio-tests")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, str(tmp_path / ".ini"))
    QSettings().setValue("last_folder", str(tmp_path))
    yield
    jobs.end_all()
    qapp.clipboard().clear()


@pytest.fixture
def state(qapp):
    """For testing a panel on its own."""
    state = State()
    Theme(state, "light")
    return state


@pytest.fixture(scope="session")
def sample_tokenizer():
    return bpe_studio.train(SAMPLE_CORPUS, vocab_size=700)


@pytest.fixture
def launch(qtbot, tmp_path, sample_tokenizer, monkeypatch):
    """Opens another whole window each time it is called."""
    monkeypatch.setattr(warmup, "load", lambda: None)  # The kernels are loaded once for all tests.
    monkeypatch.setattr(warmup, "is_compiled", lambda: True)
    drivers = []

    def launch(*paths):
        drivers.append(Driver(qtbot, tmp_path / ".data", [str(path) for path in paths]))
        return drivers[-1]

    yield launch
    for driver in drivers:
        driver.dispose()


@pytest.fixture
def app(launch):
    return launch()
