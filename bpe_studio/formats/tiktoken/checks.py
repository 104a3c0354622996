"""Whether tiktoken, given a model's tokens as ranks, would give the model's IDs."""

from itertools import pairwise

import numpy as np

from bpe_studio.batch import TEXT_BYTES
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import quoted
from bpe_studio.formats.export_checks import check_is_plain_byte_level, check_matched_plainly
from bpe_studio.formats.merges import first_of_each_pair, pair_keys
from bpe_studio.formats.patterns import Engine, exported_pattern
from bpe_studio.formats.tiktoken.ranks import merges_from_ranks
from bpe_studio.formats.vocabulary import longer_ids, missing_bytes
from bpe_studio.model import RESULT, Model
from bpe_studio.recipes.naming import Tokens
from bpe_studio.splitting.splits import Split


def check_fits(model: Model) -> None:
    check_is_plain_byte_level(model)
    exported_pattern(split_of(model), Engine.TIKTOKEN)
    check_has_all_bytes(model.tokens)
    _check_specials(model)
    if model.shadowed:
        name = quoted(model.names[min(model.shadowed)])
        raise BpeError(f"it has no place for {name}, a token that only decodes")
    _check_ranks_agree(model)


def check_has_all_bytes(tokens: Tokens) -> None:
    if lacking := sorted(TEXT_BYTES.intersection(missing_bytes(tokens))):
        raise BpeError(
            f"tiktoken needs a token for every byte; {len(lacking)} are missing, "
            f"starting with 0x{lacking[0]:02X}"
        )


def split_of(model: Model) -> Split:
    if model.split is None:
        raise BpeError("it always splits text, and this model does not")
    return model.split


def _check_specials(model: Model) -> None:
    check_matched_plainly(model)
    for token in model.added_tokens:
        if not model.is_literal(token.id):
            raise BpeError(f"the special token {quoted(token.text)} is an ordinary token too")
    for shorter, longer in pairwise(sorted(model.special_tokens)):
        if longer.startswith(shorter):
            raise BpeError(f"it may match {quoted(shorter)} where the text has {quoted(longer)}")


def _check_ranks_agree(model: Model) -> None:
    """tiktoken merges in ID order, by the merges that the ranks imply.

    If the model has all of those, in that order, then none of its others can ever apply.
    """
    implied, own = merges_from_ranks(model.tokens), first_of_each_pair(model.merges)
    unmerged = np.setdiff1d(longer_ids(model.tokens), own[:, RESULT])
    if not len(unmerged) or model.conventions.ignore_merges:
        if not np.array_equal(own[np.isin(pair_keys(own), pair_keys(implied))], implied):
            raise BpeError("it merges in the order of IDs, and this model's merges go otherwise")
        unmerged = np.setdiff1d(longer_ids(model.tokens), implied[:, RESULT])
    if len(unmerged) and not model.conventions.ignore_merges:
        name = quoted(model.names[unmerged[0]])
        raise BpeError(f"it would produce {name}, which this model's merges never do")
