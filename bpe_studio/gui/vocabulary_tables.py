"""Each open model's `VocabularyTable`, built once for the Vocabulary view and for Health."""

import threading
from collections.abc import Collection

from bpe_studio.analysis.vocabulary import VocabularyTable
from bpe_studio.model import Model


class VocabularyTables:
    """A large model's table takes a second to build, and even freeing it stalls the window."""

    def __init__(self) -> None:
        self._built: dict[Model, VocabularyTable] = {}
        self._building = threading.Lock()

    def __contains__(self, model: Model) -> bool:
        return model in self._built

    def of(self, whole: Model, shown: Model) -> VocabularyTable:
        """For a model cut to the size shown. Call it on a job's thread."""
        if (table := self._built.get(whole)) is None:
            with self._building:
                table = self._built[whole] = self._built.get(whole) or VocabularyTable(whole)
        return table if shown is whole else table.truncated(shown)

    def keep_only(self, models: Collection[Model]) -> None:
        for model in set(self._built).difference(models):
            del self._built[model]
