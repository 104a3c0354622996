"""Ending cleanly when the process is told to, as Ctrl-C already does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

# Windows has no SIGHUP.
_ENDING_SIGNALS = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP")]


class Terminated(BaseException):
    """SIGTERM or SIGHUP came. Like `KeyboardInterrupt`, it lets unfinished files be removed."""

    def __init__(self, number: int) -> None:
        self.signal = signal.Signals(number)


@contextmanager
def stopping_on_signals() -> Iterator[None]:
    def stop(number: int, _: object) -> None:
        set_handler(signal.SIG_IGN)  # A second signal must not cut the cleaning up short.
        raise Terminated(number)

    def set_handler(handler: Any) -> None:
        for number in handled:
            signal.signal(number, handler)

    # Under nohup, SIGHUP is ignored and must stay so.
    handled = [number for number in _ENDING_SIGNALS if signal.getsignal(number) == signal.SIG_DFL]
    if threading.current_thread() is not threading.main_thread():
        handled = []  # Python lets only the main thread set a handler.
    set_handler(stop)
    try:
        yield
    finally:
        set_handler(signal.SIG_DFL)
