"""A helper process, for work that would hold the GIL for longer than the window can wait.

Parsing a large model's JSON is one such call. A model crosses the pipe as a pickle, which is
written and read in frames, so the window gets a turn after each frame.
"""

import pickle
import subprocess
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, TypeVar, cast

from bpe_studio.errors import BpeError
from bpe_studio.formats import export_formats
from bpe_studio.machine import child_command
from bpe_studio.model import Model

_T = TypeVar("_T")
_Process = subprocess.Popen[bytes]
_idle: SimpleQueue[_Process] = SimpleQueue()
_busy: set[_Process] = set()


def call(function: Callable[..., _T], *arguments: Any, **keywords: Any) -> _T:
    """Run a top-level function in a helper, and wait for it. Call this on a job's thread."""
    process = _free_helper()
    assert process.stdin and process.stdout
    _busy.add(process)
    try:
        pickler = pickle.Pickler(process.stdin)
        pickler.fast = True  # Growing its table of the objects seen holds the GIL for 20 ms.
        pickler.dump((function, arguments, keywords))
        process.stdin.flush()
        result, error = pickle.load(process.stdout)
    except (OSError, EOFError, pickle.UnpicklingError):
        _end(process)
        raise BpeError("the helper process has ended, perhaps for lack of memory") from None
    finally:
        _busy.discard(process)
    if _idle.empty():
        _idle.put(process)
    else:
        _end(process)
    if error is not None:
        raise error
    return cast(_T, result)


def interrupt() -> None:
    """Make every call under way fail now. An idle helper ends by itself, when its input closes."""
    for process in list(_busy):
        process.kill()


def refusals(model: Model) -> dict[str, str | None]:
    """Why each format cannot hold the model. This lives here so that the helper needs no Qt."""
    return {name: each.refusal(model, by_title=True) for name, each in export_formats().items()}


def _free_helper() -> _Process:
    with suppress(Empty):
        while (process := _idle.get_nowait()).poll() is not None:
            _end(process)
        return process
    return subprocess.Popen(child_command(__name__), stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _end(process: _Process) -> None:
    with suppress(OSError), process:
        process.kill()


def main() -> None:
    replies, sys.stdout = sys.stdout.buffer, sys.stderr
    with suppress(EOFError, BrokenPipeError):
        while True:
            pickle.dump(_answer(*pickle.load(sys.stdin.buffer)), replies)
            replies.flush()


def _answer(function: Callable[..., Any], arguments: Any, keywords: Any) -> tuple[Any, Any]:
    try:
        return function(*arguments, **keywords), None
    except Exception as error:
        error.add_note(traceback.format_exc())  # A traceback cannot be pickled.
        return None, error


if __name__ == "__main__":
    main()
