"""`longest-match` vocabularies: one JSON file, `{"type": "GCT", "vocab": {name: id}}`."""

import re
from collections.abc import Mapping

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, decode, dump, quoted, read_head, read_json
from bpe_studio.formats.names import TOKENIZER
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.vocabulary import (
    check_text_size,
    missing_bytes,
    named_ids,
    names_by_id,
    parse_ids,
)
from bpe_studio.model import NO_MERGES, Model
from bpe_studio.recipes import LONGEST_MATCH
from bpe_studio.recipes.naming import BYTE_TOKEN_NAME

_TYPE = "GCT"
_NAMING = LONGEST_MATCH.naming
_HEAD = re.compile(r'\s*\{.*("type"\s*:\s*"GCT"|"vocab"\s*:\s*\{\s*"[^\n]*?"\s*:\s*\d)', re.DOTALL)


class Gct(Format):
    name = "gct"
    title = "Longest match (GCT)"
    purpose = "A vocabulary without merges. From a BPE model this is a conversion: the IDs change."
    file_names = (TOKENIZER,)

    def recognises(self, folder: Folder, name: str) -> bool:
        return bool(_HEAD.match(read_head(folder.find(name))))

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        path = folder.require(name)
        with blaming(path):
            return model_of(decode(read_json(path), dict[str, msgspec.Raw]))

    def keeps_ids(self, model: Model) -> bool:
        return model.is_longest_match

    def write(self, model: Model) -> dict[str, bytes]:
        model = model.as_longest_match()
        # Of two names for the same bytes the later is produced, so the shadowed ones go first.
        vocab = {model.names[token_id]: token_id for token_id in sorted(model.shadowed)}
        return {TOKENIZER: dump({"type": _TYPE, "vocab": vocab | named_ids(model.names)})}


def model_of(document: Mapping[str, msgspec.Raw]) -> Model:
    if "type" in document and (kind := decode(document["type"], str)) != _TYPE:
        raise BpeError(f"the type {quoted(kind)} is not supported, only {_TYPE!r}")
    if "vocab" not in document:
        raise BpeError("not a tokenizer: it has neither a 'model' nor a 'vocab'")
    ids = parse_ids(document["vocab"])
    if absent := _absent_byte_names(ids):
        raise BpeError(f"these byte tokens are missing: {' '.join(absent)}")
    names = names_by_id(ids)
    tokens, _ = _NAMING.tokens(names, ())
    check_text_size(tokens)
    produced = {tokens[token_id]: token_id for token_id in ids.values()}
    shadowed = frozenset(id_ for id_ in ids.values() if produced[tokens[id_]] != id_)
    return Model(LONGEST_MATCH, None, tokens, NO_MERGES, {}, stored_names=names, shadowed=shadowed)


def _absent_byte_names(ids: Mapping[str, int]) -> list[str]:
    named = tuple(_NAMING.token(name) for name in ids if BYTE_TOKEN_NAME.fullmatch(name))
    return [_NAMING.name(bytes([byte])) for byte in missing_bytes(named)]
