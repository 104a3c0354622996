"""The command line. Commands import the engine only when they run, so that start-up is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Sequence

from bpe_studio.cli.terminal import OutputClosed, tell
from bpe_studio.errors import BpeError, FieldNeeded

_USAGE_ERROR, _INTERRUPTED, _BROKEN_PIPE = 2, 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command and returns its exit status. Whatever goes wrong is told in one line."""
    if arguments is None:  # The process is ours, and not a test's.
        # Numba makes a great many objects that live on. Searching them for garbage slows the start
        # and the exit.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        # Nothing here multiplies matrices, yet NumPy would start a busy thread on every core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return _run(sys.argv[1:] if arguments is None else arguments)
    except KeyboardInterrupt:
        return _fail("interrupted", _INTERRUPTED)
    except BpeError as error:
        return _fail(_with_advice(error))
    except MemoryError:
        return _fail("out of memory: try a smaller input, or close other programs")
    except OSError as error:
        place = "" if error.filename is None else f"{error.filename}: "
        return _fail(f"{place}{error.strerror or error}")
    except Exception as error:
        if os.environ.get("BPE_STUDIO_TRACEBACK"):
            raise
        return _fail(f"unexpected {error!r}; set BPE_STUDIO_TRACEBACK=1 to see where")


def window() -> int:
    """The program `bpe-studio-window`, whose arguments are all paths."""
    return main(["open", "--", *sys.argv[1:]])


def _run(arguments: Sequence[str]) -> int:
    import click

    from bpe_studio.cli.app import app
    from bpe_studio.cli.signals import Terminated

    try:
        # Click's own `main` would print errors on several lines, and on Windows it would take the
        # value in `--special [PAD]` for a wildcard.
        with app.make_context("bpe-studio", list(arguments)) as context:
            app.invoke(context)
    except click.exceptions.Exit as exit:
        return exit.exit_code
    except click.UsageError as error:
        command = "bpe-studio" if error.ctx is None else error.ctx.command_path
        return _fail(f"{error.format_message()} (see {command} --help)", _USAGE_ERROR)
    except Terminated as end:
        return _fail(f"stopped by {end.signal.name}", 128 + end.signal)
    except OutputClosed:
        return _fail("the output was closed before all of it was written", _BROKEN_PIPE)
    return 0


def _with_advice(error: BpeError) -> str:
    """The core's messages name no options, since the window and the API show them too."""
    from bpe_studio.formats import WouldReplace

    if isinstance(error, WouldReplace):
        return f"{error} (add --overwrite)"
    if isinstance(error, FieldNeeded):
        return (
            f"{error} (--field NAME is for all corpora; for one alone, use a project file, "
            "or --set N.field=NAME in train, count and shard)"
        )
    return str(error)


def _fail(message: str, status: int = 1) -> int:
    tell(f"error: {message}")
    return status
