"""The thread in which the merge loop's assistant runs, for as long as there are large merges."""

from contextlib import suppress
from threading import Thread

from bpe_studio.kernels.assistant import LARGE_MERGES, assist, new_assistant
from bpe_studio.kernels.sites import Sites
from bpe_studio.machine import usable_cores

_LEAST_PLACES = 250
"""Handing over takes up to 3 µs, which a smaller merge would not earn back."""
_PATIENCE = 200_000
"""How often the assistant looks for a job before it leaves. That takes a few milliseconds."""


class AssistantThread:
    def __init__(self, sites: Sites, most_places: int, *, is_allowed: bool) -> None:
        self.arrays = new_assistant(sites, _LEAST_PLACES)
        # On one core, each thread would only spin until the other is given its turn.
        self._is_allowed = is_allowed and most_places >= _LEAST_PLACES and usable_cores() > 1
        self._thread: Thread | None = None
        self._large_merges = -1  # The first merges are the largest, so the first call starts it.
        assist(self.arrays, 0)  # If it must be compiled, then not in the background.

    def call(self) -> None:
        """Starts the thread if it has left, and there were large merges since the last call."""
        before, self._large_merges = self._large_merges, int(self.arrays.mail[LARGE_MERGES])
        is_wanted = self._is_allowed and before < self._large_merges
        if is_wanted and not (self._thread and self._thread.is_alive()):
            self._thread = Thread(target=assist, args=(self.arrays, _PATIENCE), name="bpe-studio")
            with suppress(RuntimeError):  # The system allows no more threads.
                self._thread.start()
