"""tiktoken's ranks: a line of base64 and ID for each token, and no list of merges.

tokenizer.tiktoken   aA== 104
                     aGk= 256
tiktoken.json        {"pat_str": "...", "special_tokens": {"<|endoftext|>": 257}}
"""

import re
from collections.abc import Mapping
from dataclasses import replace

import msgspec

from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import (
    blaming,
    dump,
    parse,
    quoted,
    read_head,
    read_json,
    read_text,
)
from bpe_studio.formats.patterns import (
    Engine,
    exported_pattern,
    imported_split,
    leaves_no_gaps,
    unmatched_run,
)
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.tiktoken.checks import check_fits, check_has_all_bytes, split_of
from bpe_studio.formats.tiktoken.known import known_ranks
from bpe_studio.formats.tiktoken.lines import dump_ranks, parse_ranks
from bpe_studio.formats.tiktoken.ranks import merges_from_ranks
from bpe_studio.formats.vocabulary import (
    check_size,
    in_id_order,
    longer_ids,
    names_by_id,
)
from bpe_studio.model import Model
from bpe_studio.recipes import BYTE_LEVEL
from bpe_studio.recipes.naming import Tokens
from bpe_studio.splitting.conventions import Conventions, Normalizer
from bpe_studio.splitting.splits import Split

_RANKS, _SETTINGS = "tokenizer.tiktoken", "tiktoken.json"
# Single bytes are padded with "=", which tells ranks from a list of words and their counts.
_HEAD = re.compile(r"(?=[^=]*=)(\s*[A-Za-z0-9+/]+=*[ \t]+\d+\s){16}")
_SPECIALS_UNSTATED = "special_tokens_unstated"


class _Settings(msgspec.Struct):
    """The content of `tiktoken.json`: arguments of `tiktoken.Encoding`."""

    pat_str: str | None = None
    special_tokens: dict[str, int] | None = None


class Tiktoken(Format):
    name = title = "tiktoken"
    purpose = "A file of ranks with its pattern, for OpenAI's tiktoken and its ports."
    file_names = (_RANKS, _SETTINGS)
    claims = ("*.tiktoken", _SETTINGS)
    takes_split = True
    example = """
        import base64, json, pathlib, tiktoken

        folder = pathlib.Path($folder)
        # Not load_tiktoken_bpe: it caches by path, and would miss a later export to this folder.
        lines = (folder / "tokenizer.tiktoken").read_bytes().splitlines()
        ranks = {base64.b64decode(token): int(rank) for token, rank in map(bytes.split, lines)}
        settings = json.loads((folder / "tiktoken.json").read_bytes())
        tokenizer = tiktoken.Encoding(folder.name, mergeable_ranks=ranks, **settings)
        ids = tokenizer.encode("Hello, world!")
    """

    def recognises(self, folder: Folder, name: str) -> bool:
        return bool(_HEAD.match(read_head(folder.find(name))))

    def files(self, folder: Folder, name: str) -> set[str]:
        return {name, _SETTINGS}

    def needs_split(self, folder: Folder, name: str) -> bool:
        stated = _read_settings(folder).pat_str is not None
        return not (stated or known_ranks(read_text(folder.require(name))))

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        """What is given counts first, then what `tiktoken.json` says, then what the owner does."""
        path, stored = folder.require(_RANKS if name == _SETTINGS else name), _read_settings(folder)
        with blaming(path):
            tokens = parse_ranks(text := read_text(path))
        known = known_ranks(text)
        normalizers: tuple[Normalizer, ...] = ()
        if given.split:
            split = _as_it_reads(given.split)
        elif stored.pat_str is not None:
            with blaming(folder.path / _SETTINGS):
                split = stored_split(stored.pat_str)
        elif known:
            split, normalizers = imported_split(known.pattern, Engine.TIKTOKEN), known.normalizers
        else:
            raise BpeError(f"{path}: it does not say how to split text: give split or pattern")
        stated = (given.special_tokens, stored.special_tokens, known and known.special_tokens)
        specials = next((each for each in stated if each is not None), None)
        with blaming(f"the special tokens of {path}"):
            tokens = _with_room_for(specials or {}, tokens)
        extras = {_SPECIALS_UNSTATED: True} if specials is None else {}
        with blaming(path):
            model = model_of_ranks(tokens, specials or {}, split)
        conventions = replace(model.conventions, normalizers=normalizers, extras=extras)
        return replace(model, conventions=conventions)

    def check(self, model: Model) -> None:
        check_fits(model)

    def write(self, model: Model) -> dict[str, bytes]:
        self.check(model)
        split = split_of(model)
        pattern = exported_pattern(split, Engine.TIKTOKEN)
        if not leaves_no_gaps(split):
            pattern = _with_gaps(pattern)
        specials = in_id_order(model.special_tokens)
        return {_RANKS: dump_ranks(model.tokens), _SETTINGS: dump(_Settings(pattern, specials))}


def model_of_ranks(tokens: Tokens, specials: Mapping[str, int], split: Split) -> Model:
    check_has_all_bytes(tokens)
    merges = merges_from_ranks(tokens)
    # tiktoken looks a whole piece up first, which matters only if merging misses some token.
    conventions = Conventions(ignore_merges=len(merges) < len(longer_ids(tokens)))
    return Model(BYTE_LEVEL, split, tokens, merges, in_id_order(specials), conventions)


def check_extendable(model: Model) -> None:
    """Refuses to number new tokens where the model's owner may have put its special tokens."""
    if model.conventions.extras.get(_SPECIALS_UNSTATED):
        raise BpeError(
            "this model came from a file of ranks, which leaves out its special tokens, so new "
            "tokens could take their IDs; state its special_tokens, or that it has none"
        )


def _as_it_reads(split: Split) -> Split:
    """A pattern given with a file of ranks is most likely in tiktoken's own spelling."""
    try:
        return imported_split(split.pattern, Engine.TIKTOKEN)
    except BpeError:
        return split


def _read_settings(folder: Folder) -> _Settings:
    if (path := folder.find(_SETTINGS)) is None:
        return _Settings()
    with blaming(path):
        return parse(read_json(path), _Settings)


def _with_room_for(specials: Mapping[str, int], tokens: Tokens) -> Tokens:
    if not specials:
        return tokens
    length = len(names_by_id(specials))
    for name, token_id in specials.items():
        if token_id < len(tokens) and tokens[token_id] is not None:
            raise BpeError(f"{quoted(name)} and an ordinary token share the ID {token_id}")
    check_size(len(specials) + len(tokens) - tokens.count(None))
    return tokens + (None,) * (length - len(tokens))


def _with_gaps(pattern: str) -> str:
    """tiktoken drops text that no match covers, so that text gets an alternative of its own."""
    return f"{pattern}|{unmatched_run(pattern)}"


def stored_split(pat_str: str) -> Split:
    # An export of ours may have come from `_with_gaps`, which spells the pattern twice.
    inner = pat_str[: (len(pat_str) - len(_with_gaps(""))) // 2]
    if pat_str == _with_gaps(inner):
        return imported_split(inner, Engine.TIKTOKEN)
    split = imported_split(pat_str, Engine.TIKTOKEN)
    if not leaves_no_gaps(split):
        raise BpeError(
            "pat_str may leave text unmatched, which tiktoken drops; "
            "to keep such text instead, give it as pattern"
        )
    return split
