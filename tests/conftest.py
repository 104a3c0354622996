import os

import pytest
from hypothesis import HealthCheck, settings

from bpe_studio import batch, warmup
from bpe_studio.splitting import chunker

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Keeps bytes out of test names, on which all of pytest's processes must agree.

    An archive holds the time at which it was made.
    """
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session", autouse=True)
def compiled_kernels():
    """Compiles once, so that no test's time-out has to allow for it."""
    warmup.load()


@pytest.fixture(scope="session", autouse=True)
def no_waiting_for_the_disk():
    """Saving thousands of models would mostly wait. A test about `fsync` patches it again."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: None)
        yield


@pytest.fixture
def tiny_chunks(monkeypatch):
    """Call it with a size, to have texts in memory streamed in blocks that small."""

    def use(size):
        monkeypatch.setattr(batch, "BATCH_BYTES", size)
        monkeypatch.setattr(chunker, "LOOK_AHEAD", 32)

    return use
