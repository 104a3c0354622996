"""What is true of each token of a model, as arrays indexed by ID."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import regex
from numpy.typing import NDArray

from bpe_studio.analysis.reachability import unreachable_tokens
from bpe_studio.analysis.scripts import SPECIAL, script_of
from bpe_studio.analysis.search import TextColumn, sorted_order
from bpe_studio.batch import utf8
from bpe_studio.display import token_body, token_text
from bpe_studio.model import RESULT, Model
from bpe_studio.recipes.layouts import TokenKind

LONG_TOKEN_BYTES = 24
_DIGITS = regex.compile(r"\s*\d+")


class TokenFacts:
    def __init__(self, model: Model) -> None:
        self.model = model
        size = len(model.tokens)
        self.special = np.zeros(size, bool)
        self.special[[token.id for token in model.added_tokens]] = True
        self.special[list(model.special_tokens.values())] = True
        self.present = model.kinds != TokenKind.UNUSED
        self.learned = model.kinds == TokenKind.LEARNED

        ids = np.flatnonzero(self.present).tolist()
        bodies = [token_body(model, id_) for id_ in ids]
        real, shown = [""] * size, [""] * size
        for id_, body in zip(ids, bodies, strict=True):
            real[id_], shown[id_] = body.decode(errors="replace"), token_text(model, id_)
        self.texts, self._shown = TextColumn(real), TextColumn(shown)
        self.names = TextColumn([name or "" for name in model.names])

        self.lengths = np.zeros(size, np.int64)
        self.lengths[ids] = [len(body) for body in bodies]
        self.partial = np.zeros(size, bool)
        self.partial[ids] = [real[i].encode() != body for i, body in zip(ids, bodies, strict=True)]
        self.digits = np.array([bool(_DIGITS.fullmatch(text, concurrent=False)) for text in real])

        # Backwards, so that the earliest merge stands where several make one token.
        self.parts = np.full((size, 2), -1, np.int32)
        self.parts[model.merges[::-1, RESULT]] = model.merges[::-1, :RESULT]
        self.counts = np.zeros(size, np.int64)
        self.rare = np.zeros(size, bool)
        if model.history is not None:
            self.counts[model.steps[::-1]] = model.history.counts[::-1]
            self.rare[model.steps[model.history.rare_steps()]] = True

        self.orders: dict[str, NDArray[np.intp]] = {
            "text": sorted_order(real),
            "name": sorted_order(self.names.texts),
            "parts": np.lexsort((self.parts[:, 1], self.parts[:, 0])),
        }

    @cached_property
    def unreachable(self) -> NDArray[np.bool_]:
        return unreachable_tokens(self.model)

    @cached_property
    def by_script(self) -> dict[str, NDArray[np.intp]]:
        groups = defaultdict(list)
        special, partial = self.special.tolist(), self.partial.tolist()
        for id_ in np.flatnonzero(self.present).tolist():
            script = script_of(self.texts.texts[id_], partial=partial[id_])
            groups[SPECIAL if special[id_] else script].append(id_)
        return {script: np.array(ids) for script, ids in groups.items()}

    def containing(self, query: str) -> NDArray[np.bool_]:
        query = utf8(query).decode()
        found = self.texts.containing(query) | self._shown.containing(query)
        found |= self.names.containing(query)
        number = query.strip().replace(",", "")
        if number.isdecimal() and len(number) < 10 and int(number) < len(found):
            found[int(number)] = True
        return found

    def matching(self, pattern: str) -> NDArray[np.bool_]:
        return self.texts.matching(pattern)
