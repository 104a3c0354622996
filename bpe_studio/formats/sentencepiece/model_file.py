"""SentencePiece's `tokenizer.model`, a protocol buffer. In its text form:

pieces { piece: "<unk>" type: UNKNOWN }  pieces { piece: "▁t" score: -1 }  ...
trainer_spec { model_type: BPE byte_fallback: true }
normalizer_spec { name: "identity" add_dummy_prefix: true remove_extra_whitespaces: false }
"""

import re
from pathlib import Path
from typing import Any

from bpe_studio import limits
from bpe_studio.errors import BpeError
from bpe_studio.formats.documents import blaming, read_start
from bpe_studio.formats.huggingface.companions import Companions
from bpe_studio.formats.huggingface.config import tokenizer_config, with_stated
from bpe_studio.formats.placeholders import check_holes
from bpe_studio.formats.registry import Format, Given
from bpe_studio.formats.sentencepiece.pieces import Kind, Piece, model_of, pieces_of
from bpe_studio.formats.sentencepiece.schema import model_message
from bpe_studio.formats.storage import Folder
from bpe_studio.formats.vocabulary import check_size
from bpe_studio.model import Model
from bpe_studio.splitting.conventions import Metaspace

_FILE = "tokenizer.model"
_HEAD = re.compile(rb"(?s)(\n..?\n.{2,99}?\x15.{4}(\x18.)?){1,3}(\n|$)")
_LARGEST_FILE = 64 * limits.MIB
_BPE = 2
_OTHER_TYPES = {1: "Unigram", 3: "word", 4: "character"}
_ROLES = ("unk", "bos", "eos", "pad")


class SentencePiece(Format):
    name = "sentencepiece"
    title = "SentencePiece"
    purpose = "tokenizer.model, for the sentencepiece library."
    file_names = (_FILE,)
    example = """
        import sentencepiece

        tokenizer = sentencepiece.SentencePieceProcessor($folder + "/tokenizer.model")
        ids = tokenizer.encode("Hello, world!")
    """

    def recognises(self, folder: Folder, name: str) -> bool:
        return bool(_HEAD.match(read_start(folder.find(name))))

    def read(self, folder: Folder, name: str, given: Given) -> Model:
        companions = Companions.read(folder) if name == _FILE else Companions()
        with blaming(path := folder.require(name)):
            message = _parsed(path)
            _check_is_supported(message)
            model = model_of(_pieces(message), _metaspace(message.normalizer_spec))
            if bool(model.fallback_ids) != message.trainer_spec.byte_fallback:
                raise BpeError("its tokens for bytes do not agree with its byte_fallback")
        model = companions.applied_to(model, has_post_processor=False)
        return with_stated(model, _other_roles(model, message.trainer_spec))

    def check(self, model: Model) -> None:
        _checked_pieces(model)

    def write(self, model: Model) -> dict[str, bytes]:
        return {_FILE: _message(model).SerializeToString()}

    def reopens(self, model: Model) -> bool:
        """The file has no place for a chat template, nor for transformers' other settings."""
        return not model.conventions.extras


def _parsed(path: Path) -> Any:
    from google.protobuf.message import DecodeError  # Importing protobuf is slow.

    if path.stat().st_size > _LARGEST_FILE:
        raise BpeError(f"it is over the limit of {_LARGEST_FILE >> 20} MiB for this format")
    data = path.read_bytes()
    # A piece holds this byte one to four times. Parsed, tiny pieces take far more room than here.
    check_size(data.count(b"\n") // 4)
    try:
        message = model_message().FromString(data)
    except DecodeError:
        raise BpeError("it is a SentencePiece model that is cut off or damaged") from None
    if not (message.HasField("trainer_spec") and message.HasField("normalizer_spec")):
        raise BpeError("it is a SentencePiece model that is cut off: its settings are missing")
    return message


def _check_is_supported(message: Any) -> None:
    if (kind := message.trainer_spec.model_type) != _BPE:
        name = _OTHER_TYPES.get(kind, "unknown")
        raise BpeError(f"SentencePiece's {name} models are not supported, only BPE")
    unsupported = {
        "treat_whitespace_as_suffix": message.trainer_spec.treat_whitespace_as_suffix,
        "escape_whitespaces=false": not message.normalizer_spec.escape_whitespaces,
        "a denormalizer": message.denormalizer_spec.precompiled_charsmap,
    }
    if feature := next(filter(unsupported.get, unsupported), None):
        raise BpeError(f"{feature} is not supported")


def _pieces(message: Any) -> list[Piece]:
    check_size(len(message.pieces))
    try:
        return [Piece(each.piece.decode(), each.score, each.type) for each in message.pieces]
    except UnicodeDecodeError as error:
        raise BpeError(f"the token {error.object[:40]!r} is not UTF-8") from None


def _metaspace(normalizer: Any) -> Metaspace:
    return Metaspace(
        prefix="always" if normalizer.add_dummy_prefix else "never",
        collapses_spaces=normalizer.remove_extra_whitespaces,
        character_map=normalizer.precompiled_charsmap,
    )


def _other_roles(model: Model, trainer: Any) -> dict[str, str]:
    """The roles that the file gives, where its companions and the tokens' names give none."""
    known = tokenizer_config(model)
    names = {role: getattr(trainer, f"{role}_piece").decode(errors="replace") for role in _ROLES}
    return {
        f"{role}_token": name
        for role, name in names.items()
        if name in model.special_tokens and f"{role}_token" not in known
    }


def _checked_pieces(model: Model) -> list[Piece]:
    check_holes(model)
    pieces = pieces_of(model)
    if model.conventions.normalizers:
        raise BpeError("it has no place for this model's normalizer")
    if model.unknown_id is None:
        raise BpeError("it needs an unknown token")
    if any("\0" in piece.text for piece in pieces):
        raise BpeError("none of its tokens may hold a NUL character")
    return pieces


def _message(model: Model) -> Any:
    message, metaspace = model_message()(), model.conventions.metaspace_rules
    for text, score, kind in _checked_pieces(model):
        stated_kind = None if kind == Kind.NORMAL else kind
        message.pieces.add(piece=text.encode(), score=score, type=stated_kind)
    trainer, normalizer = message.trainer_spec, message.normalizer_spec
    trainer.model_type, trainer.vocab_size = _BPE, len(message.pieces)
    trainer.byte_fallback = bool(model.fallback_ids)
    config = tokenizer_config(model) | {"unk_token": metaspace.unknown}
    for role in _ROLES:
        # The library finds a role's token by its name, and takes an empty name for the default.
        name = config.get(f"{role}_token") or f"<no {role}>"
        setattr(trainer, f"{role}_piece", name.encode())
        setattr(trainer, f"{role}_id", model.special_tokens.get(name, -1))
    normalizer.name = b"user_defined" if metaspace.character_map else b"identity"
    normalizer.precompiled_charsmap = metaspace.character_map
    normalizer.add_dummy_prefix = metaspace.prefix != "never"
    normalizer.remove_extra_whitespaces = metaspace.collapses_spaces
    return message
