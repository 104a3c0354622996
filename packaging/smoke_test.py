"""Uses an installed BPE Studio as a new user would, on the command line and in the real window.

    xvfb-run -a python packaging/smoke_test.py PROGRAM SAMPLE [--screenshots FOLDER]

PROGRAM is the installed `bpe-studio`, and SAMPLE is the `sample.txt` that was installed with it.
It needs xdotool, xprop and pyarrow. The window is worked by its keyboard shortcuts alone.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import pyarrow
import pyarrow.parquet

PATIENCE_SECONDS = 150
_Found = TypeVar("_Found")


def run(*command: str | Path, given: bytes = b"") -> bytes:
    """Gives the command's output. Its messages are shown only if it fails."""
    done = subprocess.run(command, input=given, capture_output=True, timeout=PATIENCE_SECONDS)
    if done.returncode:
        sys.exit(f"FAILED: {' '.join(map(str, command))}\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def require(fact: str, holds: object) -> None:
    if not holds:
        sys.exit(f"FAILED: {fact}")
    print(f"ok: {fact}", flush=True)


def merges(folder: Path) -> list[list[str]]:
    return json.loads((folder / "merges.json").read_bytes())


def cached_kernels(home: Path) -> dict[Path, int]:
    return {path: path.stat().st_mtime_ns for path in home.rglob("*.nbc")}


class Window:
    def __init__(self, process: subprocess.Popen[bytes], screenshots: Path | None) -> None:
        self._process, self._screenshots = process, screenshots

    def wait_for(self, what: str, look: Callable[[], _Found]) -> _Found:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (found := look()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                self.photograph("failure")
                sys.exit(f"FAILED: never saw {what}")
            time.sleep(0.2)
        return found

    def find(self, title: str) -> str:
        """The visible window whose title matches, or ""."""
        search = ["xdotool", "search", "--onlyvisible", "--name", title]
        return subprocess.run(search, capture_output=True, text=True).stdout.strip()

    def focus(self, title: str) -> str:
        found = self.wait_for(f"a window titled {title}", lambda: self.find(title))
        run("xdotool", "windowfocus", "--sync", found)
        return found

    def press_until(self, keys: str, title: str) -> None:
        """Repeats a shortcut, which does nothing until the window is ready for it."""

        def press() -> str:
            run("xdotool", "key", keys)
            time.sleep(2)
            return self.find(title)

        self.wait_for(f"a window titled {title} after {keys}", press)

    def photograph(self, name: str) -> None:
        if self._screenshots:
            self._screenshots.mkdir(parents=True, exist_ok=True)
            time.sleep(0.5)
            run("import", "-window", "root", self._screenshots / f"{name}.png")


@contextmanager
def opened(program: Path, path: Path, screenshots: Path | None) -> Iterator[Window]:
    with subprocess.Popen([program, "open", path]) as process:
        try:
            window = Window(process, screenshots)
            yield window
            run("xdotool", "key", "ctrl+q")
            require("the window quits cleanly", process.wait(30) == 0)
        finally:
            process.kill()


def train_in_window(window: Window, corpus: Path, folder: Path) -> None:
    main = window.focus("^BPE Studio$")
    icon = run("xprop", "-id", main, "-len", "64", "32c", "_NET_WM_ICON")
    require("the window has its icon", b"=" in icon)
    window.photograph("opened")
    window.wait_for("the compiled kernels", lambda: any(Path.home().rglob("kernels-*/complete")))
    run("xdotool", "key", "ctrl+Return")
    window.focus(f"^{corpus.stem}.*BPE Studio$")
    window.photograph("trained")
    window.press_until("ctrl+s", "^Export$")
    window.focus("^Export$")
    run("xdotool", "key", "ctrl+a", "type", folder)
    run("xdotool", "key", "Return")
    window.wait_for("the exported folder", (folder / "tokenizer.json").exists)
    window.photograph("exported")

    def close_dialog() -> bool:
        run("xdotool", "key", "Escape")
        return not window.find("^Export$")

    window.wait_for("the dialog closing", close_dialog)
    run("xdotool", "windowfocus", "--sync", main)


def corpora_like(sample: Path, folder: Path) -> list[Path]:
    """The sample in each format whose library is imported only on demand."""
    data = sample.read_bytes()
    table = pyarrow.table({"text": [data.decode()]})
    pyarrow.parquet.write_table(table, folder / "sample.parquet")
    for name, content in {
        "sample.txt.zst": data,
        "sample.txt.bz2": data,
        "sample.jsonl.gz": json.dumps(table.to_pylist()[0]).encode(),
        "sample.csv": b'text\n"' + data.replace(b'"', b'""') + b'"\n',
    }.items():
        with pyarrow.output_stream(folder / name) as stream:
            stream.write(content)
    return sorted(folder.glob("sample.*"))


def ship_for_chat(program: Path, sample: Path, home: Path) -> None:
    """These steps need a child process, and the libraries for TOML, templates and locks."""
    project, model, shards = home / "chat.toml", home / "chat", home / "shards"
    settings = ["--normalizer", "NFC", "--hold-out", "0.1", "--chat-template", "{{ messages }}"]
    run(program, "train", sample, *settings, "--write-project", project)
    run(program, "train", "--project", project, "-o", model)
    require(
        "a project trains with its template", b"messages" in (model / "model.json").read_bytes()
    )
    run(program, "shard", model, "--project", project, "-o", shards, "--layout", "megatron")
    manifest = json.loads((shards / "manifest.json").read_bytes())
    require("it makes shards", (shards / "00000.bin").stat().st_size == 2 * manifest["tokens"] > 0)


def export_and_report(program: Path, sample: Path, home: Path) -> None:
    """These steps need protobuf, the table of scripts, and the report's template."""
    model, exported, report = home / "llama", home / "llama-export", home / "report.html"
    run(program, "train", sample, "--recipe", "sentencepiece", "-o", model)
    run(program, "export", model, "--format", "sentencepiece", "-o", exported)
    ids = [run(program, "encode", folder, sample) for folder in (model, exported)]
    require("a SentencePiece export gives the same IDs", ids[0] == ids[1] != b"\n")
    run(program, "evaluate", model, home / "chat", "--on", sample, "-o", report)
    require("it writes a report with curves", b"<svg" in report.read_bytes())


def check(program: Path, sample: Path, home: Path, screenshots: Path | None) -> None:
    exported, trained = home / "exported", home / "trained"
    with opened(program, sample, screenshots) as window:
        train_in_window(window, sample, exported)
    require("the window trains the sample and exports it", len(merges(exported)) > 100)
    kernels = cached_kernels(home)
    require("the first launch caches the kernels", kernels)

    with opened(program, exported, screenshots) as window:
        window.focus("^exported.*BPE Studio$")
        window.photograph("reopened")

    for corpus in (sample, *corpora_like(sample, home)):
        run(program, "train", corpus, "-o", trained, "--overwrite")
        require(f"the command line agrees on {corpus.name}", merges(trained) == merges(exported))
    ids = run(program, "encode", trained, sample)
    decoded = run(program, "decode", trained, given=ids)
    require("encoding and decoding give the text back", decoded == sample.read_bytes())
    ship_for_chat(program, sample, home)
    export_and_report(program, sample, home)
    late = [path.name for path, _ in cached_kernels(home).items() - kernels.items()]
    require(" ".join(["later launches compile nothing", *late]), not late)
    require("no error was logged", not any(map(Path.read_bytes, home.rglob("errors.log"))))


@contextmanager
def display_kept() -> Iterator[None]:
    """An X server starts over when its last client leaves, and meanwhile refuses new ones."""
    with subprocess.Popen(["xprop", "-root", "-spy"], stdout=subprocess.DEVNULL) as client:
        try:
            yield
        finally:
            client.kill()


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("program", type=os.path.abspath)
    parser.add_argument("sample", type=os.path.abspath)
    parser.add_argument("--screenshots", type=lambda name: Path(name).absolute())
    options = parser.parse_args()
    with display_kept(), TemporaryDirectory() as home:
        # A new user: no settings, no cache, and no checkout to import from.
        for name in list(os.environ):
            if name.startswith(("XDG_", "QT_", "NUMBA_", "PYTHONPATH")):
                del os.environ[name]
        os.environ.update(HOME=home, QT_QPA_PLATFORM="xcb")
        os.chdir(home)
        check(Path(options.program), Path(options.sample), Path(home), options.screenshots)


if __name__ == "__main__":
    main()
