"""Drives the real window, and prints its figures as one JSON object.

    python tests/benchmarks/window.py CORPUS... [--only launch,training] [--rounds 5]

It needs a display: use `xvfb-run`, or QT_QPA_PLATFORM=offscreen. Each part runs in a new process
with settings of its own. A block is the longest gap between ticks of a 2 ms timer on the event
loop. The inspector's text and the 250,000-token model come from the first corpus.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

LARGE_PARTS = ("large_model", "large_study")
PARTS = ("launch", "first_launch", "training", "inspector", *LARGE_PARTS, "study", "project")
LARGE_SIZE = 250_000


class Session:
    """The window as `bpe-studio` opens it."""

    def __init__(self, folder):
        from PySide6.QtCore import QSettings, Qt, QTimer

        from bpe_studio.gui import jobs
        from bpe_studio.gui.app import open_window

        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        self.app, self.window = open_window([], Path(folder))
        sys.excepthook = sys.__excepthook__
        self.state, self.jobs = self.window.state, jobs
        self.ticker = QTimer(interval=2, timerType=Qt.TimerType.PreciseTimer)
        self.ticker.timeout.connect(self._tick)
        self.until(self.window.windowHandle().isExposed)
        self.app.processEvents()

    def _tick(self):
        now = time.perf_counter()
        self.longest, self.last = max(self.longest, now - self.last), now

    @contextmanager
    def watching(self, figures, name):
        self.longest, self.last = 0, time.perf_counter()
        self.ticker.start()
        yield
        self.rest(30)
        self.ticker.stop()
        figures[f"{name}_block_ms"] = round(self.longest * 1000, 1)

    def __getitem__(self, name):
        from PySide6.QtWidgets import QWidget

        root = self.app.activeModalWidget() or self.window
        return next(w for w in root.findChildren(QWidget) if w.accessibleName() == name)

    def until(self, condition):
        from PySide6.QtCore import QEventLoop, QTimer

        wake = QTimer(interval=20)
        wake.start()
        while not condition():
            self.app.processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)

    def rest(self, milliseconds):
        end = time.perf_counter() + milliseconds / 1000
        self.until(lambda: time.perf_counter() > end)

    def settle(self):
        slots = self.window.findChildren(self.jobs.Job)
        self.until(lambda: not any(job.busy for job in slots))

    def timed(self, action, done=None):
        """Milliseconds from an action until its result has been painted."""
        slots = self.window.findChildren(self.jobs.Job)
        start = time.perf_counter()
        action()
        self.until(done or (lambda: not any(job.busy for job in slots)))
        self.app.processEvents()
        elapsed = (time.perf_counter() - start) * 1000
        self.rest(20)
        return round(elapsed, 1)

    def show_tab(self, title):
        on_build = title in ("Vocabulary", "Words", "Candidates")
        self.window.show_page("Build" if on_build else "Decide")
        tabs = self["Views" if on_build else "Analyses"]
        tabs.setCurrentIndex([tabs.tabText(i) for i in range(tabs.count())].index(title))


def median(values):
    return round(statistics.median(values), 3)


def launch(session, arguments):
    figures = {"window_s": round(time.time() - arguments.spawned, 3)}
    with session.watching(figures, "loading"):
        while not session.jobs.engine_free.is_set():
            session.rest(10)
        figures["ready_s"] = round(time.time() - arguments.spawned, 3)
        session.settle()
    return figures | {"all_loaded_s": round(time.time() - arguments.spawned, 3)}


def training(session, arguments):
    import bpe_studio
    from bpe_studio.gui.train.panel import SAMPLE_TEXT

    session.settle()
    session.state.set_text(SAMPLE_TEXT)
    run, train, results = session.window.train.run, session["Train"], {}
    thread = run.findChild(session.jobs.Job)

    def prepare(corpus):
        session.state.draft.edit(sources=[corpus])
        run.forget_counts()
        session.settle()
        session.rest(50)

    for corpus in arguments.corpora:
        figures = results[corpus.name] = {}
        prepare(corpus)
        with session.watching(figures, "training"):
            session.timed(train.click)
        api, button = [], []
        for _ in range(arguments.rounds):
            prepare(corpus)
            start = time.perf_counter()
            bpe_studio.train(corpus)
            api.append(time.perf_counter() - start)
            button.append(session.timed(train.click, lambda: not run.running) / 1000)
        figures |= {"api_s": median(api), "button_s": median(button)}
        figures["button_to_api"] = median([b / a for a, b in zip(api, button, strict=True)])
        stops = []
        for share in (0.2, 0.5, 0.8):
            prepare(corpus)
            train.click()
            session.rest(1000 * share * min(api))
            stops.append(session.timed(session["Stop"].click, lambda: not thread.busy))
        figures["stop_ms"] = max(stops)
    return results


def megabyte(corpus):
    with corpus.open("rb") as file:
        return file.read(1_000_000).decode(errors="ignore")


def inspector(session, arguments):
    from PySide6.QtTest import QTest

    import bpe_studio
    from bpe_studio.gui.open_model import OpenModel

    session.settle()
    text, editor, results = megabyte(arguments.corpora[0]), session["Text to inspect"], {}
    session.state.add_model(OpenModel("model", bpe_studio.train(arguments.corpora[0])))
    session.settle()
    shapes = {"lines": text, "one_line": " ".join(text.split()), "repeat": "=" * 1_000_000}
    for shape, pasted in shapes.items():
        figures = results[shape] = {}
        session.app.clipboard().setText(pasted)
        editor.selectAll()
        with session.watching(figures, "paste"):
            figures["paste_ms"] = session.timed(editor.paste)
        editor.select(len(pasted) // 2, len(pasted) // 2)
        session.rest(50)
        with session.watching(figures, "typing"):
            keys = [lambda key=key: QTest.keyClick(editor, key) for key in "typing at speed"]
            figures["keystroke_ms"] = median([session.timed(key) for key in keys])
        with session.watching(figures, "scrolling"):
            bar = editor.verticalScrollBar()
            for _ in range(15):
                session.timed(lambda bar=bar: bar.setValue(bar.value() + bar.pageStep()))
    return results


def large_model(session, arguments):
    from functools import partial

    from PySide6.QtCore import Qt

    session.settle()
    state, figures = session.state, {}
    state.set_text(megabyte(arguments.corpora[0])[:2000])
    with session.watching(figures, "open"):
        opening = partial(session.window.open_paths, [arguments.model])
        figures["open_ms"] = session.timed(opening)
    size = figures["tokens"] = len(state.tokenizer)
    sizes = [size - size * step // 12 for step in range(1, 10)] + [size]

    def slide():
        return median([session.timed(partial(session["Size"].setValue, n)) for n in sizes])

    with session.watching(figures, "slide"):
        figures["slide_ms"] = slide()
    with session.watching(figures, "search"):
        search = session["Search vocabulary"].setText
        figures["search_ms"] = max(
            session.timed(partial(search, q)) for q in ("e", "ing", "12", "")
        )
    with session.watching(figures, "sort"):
        sort, order = session["Vocabulary"].horizontalHeader().setSortIndicator, Qt.SortOrder(1)
        figures["sort_ms"] = max(session.timed(partial(sort, n, order)) for n in (1, 2, 3, 4, 6, 0))
    with session.watching(figures, "why"):
        asks = [partial(state.word_clicked.emit, place) for place in range(100, 1000, 100)]
        figures["why_ms"] = median([session.timed(ask) for ask in asks])
    session.timed(partial(session.show_tab, "Words"))
    with session.watching(figures, "slide_words"):
        figures["slide_words_ms"] = slide()
    session.timed(partial(session.show_tab, "Vocabulary"))
    with session.watching(figures, "details"):
        session.timed(session["Model details"].click)
        session.timed(partial(session["Model pages"].setCurrentIndex, 1))
        session["BOS token"].setText("<s>")
        session.timed(session["Done"].click, lambda: len(state.models) == 2)
        session.settle()
    with session.watching(figures, "export"):
        session.timed(session["Export"].click)
        session["Folder"].setText(str(Path(arguments.folder, "exported")))
        figures["export_ms"] = session.timed(session["Export to folder"].click)
    assert state.current.saved
    return figures


def large_study(session, arguments):
    """Two large models in the views that `study` shows with small ones."""
    from functools import partial

    session.settle()
    state, corpus, figures = session.state, arguments.corpora[0], {}
    for _ in range(2):
        session.timed(partial(session.window.open_paths, [arguments.model]))
    state.set_size(len(state.tokenizer) * 9 // 10)
    state.set_text(megabyte(corpus)[:2000])
    state.draft.edit(sources=[corpus], hold_out=0.05)
    session.settle()
    with session.watching(figures, "compare"):
        session.timed(partial(session.show_tab, "Compare"))
    for tab, verb in ("Scorecard", "Evaluate"), ("Health", "Count uses"):
        with session.watching(figures, tab.lower()):
            session.timed(partial(session.show_tab, tab))
            session.timed(session[verb].click)
    with session.watching(figures, "prune"):
        session.timed(session["Prune"].click, lambda: True)
        session.settle()
        session["Pruned size"].setValue(len(state.tokenizer) // 2)
        session.timed(session["Prune to this size"].click, lambda: len(state.models) == 3)
        session.settle()
    with session.watching(figures, "candidates"):
        session.timed(partial(state.set_current, state.models[1]))
        session.timed(partial(session.show_tab, "Candidates"))
        back = session.window.size_control.step_back
        figures["candidates_step_back_ms"] = median([session.timed(back) for _ in range(3)])
    return figures


def study(session, arguments):
    from functools import partial

    import bpe_studio
    from bpe_studio.gui.open_model import OpenModel

    session.settle()
    state, corpus, figures = session.state, arguments.corpora[0], {}
    for split in ("gpt2", "gpt4o"):
        state.add_model(OpenModel(split, bpe_studio.train(corpus, split=split)))
    state.set_text(megabyte(corpus)[:2000])
    state.draft.edit(sources=[corpus])
    state.extra_sources.set(state.sources)
    session.settle()
    with session.watching(figures, "compare"):
        figures["compare_ms"] = session.timed(partial(session.show_tab, "Compare"))
    for name, tab, verb in (
        ("evaluate", "Scorecard", "Evaluate"),
        ("health", "Health", "Count uses"),
    ):
        session.timed(partial(session.show_tab, tab))
        with session.watching(figures, name):
            figures[f"{name}_ms"] = session.timed(session[verb].click)
    session.window.show_page("Build")
    state.set_size(len(state.tokenizer) // 2)
    with session.watching(figures, "candidates"):
        figures["candidates_ms"] = session.timed(partial(session.show_tab, "Candidates"))
        size = session.window.size_control
        for name, step in ("step", size.step), ("step_back", size.step_back):
            figures[f"candidates_{name}_ms"] = median([session.timed(step) for _ in range(5)])
    session.timed(partial(session.show_tab, "Vocabulary"))
    state.draft.edit(base=state.models[0].full, merges=5000)
    with session.watching(figures, "extend"):
        run = session.window.train.run
        figures["extend_ms"] = session.timed(session["Train"].click, lambda: not run.running)
    return figures


def project(session, arguments):
    from functools import partial

    from PySide6.QtTest import QTest

    import bpe_studio
    from bpe_studio.gui.corpus.rows import COLUMNS
    from bpe_studio.gui.open_model import OpenModel

    session.settle()
    state, window, figures = session.state, session.window, {}
    state.add_model(OpenModel("model", bpe_studio.train(arguments.corpora[0])))
    paths = [Path(arguments.folder, f"{number}.txt") for number in range(100)]
    for path in paths:
        path.write_text(megabyte(arguments.corpora[0])[:100_000], "utf-8")
    session.settle()
    with session.watching(figures, "add_100_sources"):
        session.timed(partial(window.open_paths, map(str, paths)))
    with session.watching(figures, "shares"):
        session.timed(partial(window.show_page, "Corpus"))
        table = session["Sources"].model()
        cells = [table.index(row, COLUMNS.index("share")) for row in range(10)]
        figures["share_ms"] = median([session.timed(partial(table.setData, c, "7")) for c in cells])
        session.rest(700)  # Until the project has been copied for the next launch.
    state.draft.edit(sources=arguments.corpora[:1])
    session.settle()
    with session.watching(figures, "settings"):
        session.timed(session["Settings"].click)
        for page in (1, 2, 3, 0):
            session.timed(partial(session["Settings pages"].setCurrentIndex, page))
        for key in "[a-z]+":
            session.timed(partial(QTest.keyClick, session["Pattern"], key))
        session.timed(session["Done"].click, lambda: True)
    with session.watching(figures, "shard"):
        session.timed(session["Shard"].click)
        session["Folder"].setText(str(Path(arguments.folder, "shards")))
        figures["shard_ms"] = session.timed(session["Write shards"].click)
    session["Folder"].setText(str(Path(arguments.folder, "stopped")))
    session["Write shards"].click()
    session.rest(figures["shard_ms"] / 2)
    figures["stop_ms"] = session.timed(session["Stop sharding"].click)
    return figures


def run_part(part, arguments, folder):
    command = [sys.executable, __file__, *map(str, arguments.corpora), "--part", part]
    command += ["--rounds", str(arguments.rounds), "--folder", tempfile.mkdtemp(dir=folder)]
    environment = dict(os.environ)
    if part == "first_launch":
        environment["NUMBA_CACHE_DIR"] = tempfile.mkdtemp(dir=folder)
    model = Path(folder, "large")
    if part in LARGE_PARTS and not model.exists():
        import bpe_studio

        tokenizer = bpe_studio.train(arguments.corpora[0], vocab_size=LARGE_SIZE, min_count=1)
        tokenizer.save(model, words=True)
    command += ["--model", str(model), "--spawned", str(time.time())]
    return json.loads(subprocess.check_output(command, env=environment))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--only", default=",".join(PARTS), help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=5)
    for hidden in ("--part", "--folder", "--model"):
        parser.add_argument(hidden, help=argparse.SUPPRESS)
    parser.add_argument("--spawned", type=float, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.part:
        session = Session(arguments.folder)
        measure = globals()[arguments.part.removeprefix("first_")]
        print(json.dumps(measure(session, arguments)))
        session.jobs.end_all()
        session.app.clipboard().clear()
        return
    from bpe_studio import warmup

    if not warmup.is_compiled():
        warmup.compile_in_child().wait()
    with tempfile.TemporaryDirectory() as folder:
        figures = {part: run_part(part, arguments, folder) for part in arguments.only.split(",")}
    print(json.dumps(figures, indent=2))


if __name__ == "__main__":
    main()
