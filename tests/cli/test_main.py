"""The command line as a real process."""

import os
import signal
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

import bpe_studio as bpe
from bpe_studio import cli
from bpe_studio.cli.progress import progress_bars
from tests.analysis.samples import HELD_OUT, TEXT, tokenizer, write

COMMAND = [sys.executable, "-m", "bpe_studio"]
PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
posix_only = pytest.mark.skipif(os.name != "posix", reason="uses signals and terminals")


def test_version_and_help(run):
    assert run("--version").text == f"bpe-studio {version('bpe-studio')}\n"
    assert "--max-token-length" in run("train", "-h").text
    assert "train" in run("trian").error


def test_help_imports_neither_the_engine_nor_qt():
    script = "import sys, bpe_studio.cli as c; c.main(['-h']); print(*sys.modules, file=sys.stderr)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert not {"numba", "numpy", "PySide6"} & set(done.stderr.split())


def test_no_command_and_open_start_the_window(run, monkeypatch):
    opened = []
    monkeypatch.setattr("bpe_studio.gui.app.main", lambda paths: opened.append(paths) or 3)
    assert [run().status, run("open", "a.txt", "hf:a/b").status] == [3, 3]
    assert opened == [[], ["a.txt", "hf:a/b"]]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_the_window_needs_a_display(run, monkeypatch):
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    assert "no display" in run().error


def test_an_empty_path_is_not_the_current_folder(run):
    assert "empty" in run("train", "corpus.txt", "-o", "").error
    assert "empty" in run("train", "", "-o", "out").error
    assert "empty" in run("evaluate", "model", "--on", "").error
    assert run("encode", "", "corpus.txt").error


def test_errors_are_one_line_whatever_they_hold(run, monkeypatch):
    assert r"two\nlines\x1b[31m" in run("encode", "two\nlines\x1b[31m").error
    monkeypatch.setattr("bpe_studio.formats.load_model", lambda *_, **__: 1 / 0)
    result = run("encode", "model")
    assert (result.status, result.err.count("\n")) == (1, 1) and "ZeroDivisionError" in result.err


def test_bytes_are_exact_in_an_ascii_locale(run):
    tokenizer().save("größe 1")
    ascii_only = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    data = HELD_OUT.encode()
    for command in "encode", "decode":
        data = subprocess.check_output([*COMMAND, command, "größe 1"], input=data, env=ascii_only)
    assert data == HELD_OUT.encode()


@posix_only
def test_a_closed_pipe(run, tmp_path):
    write(tmp_path, "long.txt", TEXT * 500)
    with subprocess.Popen([*COMMAND, "encode", "model", "long.txt"], **PIPES) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (
            process.stderr.read() == b"error: the output was closed before all of it was written\n"
        )
    assert process.returncode == 141


def encoding_from_a_pipe(name, handler):
    """A process that is at work, and whose signal of this name has this handler."""
    process = subprocess.Popen(
        [*COMMAND, "encode", "model", "-o", "ids.npy"],
        preexec_fn=lambda: signal.signal(signal.Signals[name], handler),
        **PIPES,
    )
    process.stdin.write(b"a word " * 2**19)  # More than a pipe holds, so the command is reading.
    return process


@posix_only
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_signal_leaves_nothing_behind(run, name):
    before = set(Path().iterdir())
    with encoding_from_a_pipe(name, signal.SIG_DFL) as process:
        assert set(Path().iterdir()) > before
        process.send_signal(signal.Signals[name])
        message = "interrupted" if name == "SIGINT" else f"stopped by {name}"
        assert process.communicate() == (b"", f"error: {message}\n".encode())
    assert process.returncode == 128 + signal.Signals[name]
    assert set(Path().iterdir()) == before


@posix_only
def test_nohup_is_respected(run):
    with encoding_from_a_pipe("SIGHUP", signal.SIG_IGN) as process:
        process.send_signal(signal.SIGHUP)
        assert b"Saved" in process.communicate()[1]


def test_standard_input_from_the_output_is_refused(run):
    with Path("corpus.txt").open("rb") as file:
        arguments = [*COMMAND, "encode", "model", "-o", "corpus.txt"]
        done = subprocess.run(arguments, stdin=file, capture_output=True)
        with Path("corpus.txt").open("ab") as end:
            appending = subprocess.run(arguments[:-2], **(PIPES | {"stdin": file, "stdout": end}))
    assert b"input" in done.stderr and b"input" in appending.stderr
    assert Path("corpus.txt").read_bytes() == TEXT.encode()


def test_on_windows_only_paths_are_wildcards(run, monkeypatch):
    Path("P").touch()
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert run("train", "corp*.txt", "-o", "out", "--special", "[PAD]").status == 0
    assert list(bpe.load("out").special_tokens) == ["[PAD]"]


def test_the_windows_launcher_takes_paths(monkeypatch):
    monkeypatch.setattr("bpe_studio.gui.app.main", len)
    monkeypatch.setattr(sys, "argv", ["bpe-studio-window", "-a.txt", "train"])
    assert cli.window() == 2


@posix_only
def test_a_terminal_gets_progress_bars(run):
    screen, terminal = os.openpty()
    arguments = [*COMMAND, "train", "corpus.txt", "-o", "out"]
    with subprocess.Popen(arguments, stderr=terminal, env=os.environ | {"TERM": "xterm"}):
        os.close(terminal)
        shown = b""
        while b"Saved" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert b"Counting" in shown and b"Merging" in shown
    assert b"Compiling" not in shown


def test_a_terminal_is_told_of_the_first_compiling(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("bpe_studio.cli.progress.cache_folder", lambda: tmp_path)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    with progress_bars():
        assert "Compiling the engine" in capsys.readouterr().err
