import io
import sys
from typing import NamedTuple

import pytest

from bpe_studio.cli import main
from tests.analysis.samples import TEXT, tokenizer, write


class Result(NamedTuple):
    status: int
    out: bytes
    err: str

    @property
    def text(self):
        assert self.status == 0, self.err
        return self.out.decode()

    @property
    def error(self):
        """The message of a failure, which must be one line and come with no results."""
        assert self.status != 0 and not self.out
        assert self.err.startswith("error: ") and self.err.count("\n") == 1
        assert "unexpected" not in self.err
        return self.err


@pytest.fixture
def run(capfdbinary, monkeypatch, tmp_path):
    """Runs a command in a folder that holds `corpus.txt` and a model of it, `model`."""
    monkeypatch.chdir(tmp_path)
    write(tmp_path, "corpus.txt", TEXT)
    tokenizer().save("model")

    def run(*arguments, stdin=b""):
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main([str(argument) for argument in arguments])
        out, err = capfdbinary.readouterr()
        return Result(status, out, err.decode())

    return run
