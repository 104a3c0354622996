"""The fields of SentencePiece's protocol buffer that decide how text is encoded."""

from functools import cache
from typing import Any

_MESSAGES: dict[str, list[tuple[int, str, str, str | None]]] = {
    # Each field's number, name, type and default.
    "Piece": [(1, "piece", "bytes", None), (2, "score", "float", None), (3, "type", "int32", "1")],
    "Trainer": [
        (3, "model_type", "int32", "1"),
        (4, "vocab_size", "int32", None),
        (24, "treat_whitespace_as_suffix", "bool", None),
        (35, "byte_fallback", "bool", None),
        (40, "unk_id", "int32", "0"),
        (41, "bos_id", "int32", "1"),
        (42, "eos_id", "int32", "2"),
        (43, "pad_id", "int32", "-1"),
        (45, "unk_piece", "bytes", "<unk>"),
        (46, "bos_piece", "bytes", "<s>"),
        (47, "eos_piece", "bytes", "</s>"),
        (48, "pad_piece", "bytes", "<pad>"),
    ],
    "Normalizer": [
        (1, "name", "bytes", None),
        (2, "precompiled_charsmap", "bytes", None),
        (3, "add_dummy_prefix", "bool", "true"),
        (4, "remove_extra_whitespaces", "bool", "true"),
        (5, "escape_whitespaces", "bool", "true"),
    ],
    "Model": [
        (1, "pieces", "Piece", None),
        (2, "trainer_spec", "Trainer", None),
        (3, "normalizer_spec", "Normalizer", None),
        (5, "denormalizer_spec", "Normalizer", None),
    ],
}


@cache
def model_message() -> Any:
    """The class of a whole file. It has a pool of its own, so it never meets sentencepiece's."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    file = descriptor_pb2.FileDescriptorProto(name="sentencepiece.proto")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, name, kind, default in fields:
            is_message = kind in _MESSAGES
            message.field.add(
                name=name,
                number=number,
                label="LABEL_REPEATED" if name == "pieces" else "LABEL_OPTIONAL",
                type="TYPE_MESSAGE" if is_message else f"TYPE_{kind.upper()}",
                type_name=f".{kind}" if is_message else None,
                default_value=default,
            )
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Model"))
