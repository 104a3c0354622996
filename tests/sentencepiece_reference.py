"""What the real sentencepiece learns from a text."""

import io

import sentencepiece

AS_LLAMA = {
    "byte_fallback": True,
    "split_digits": True,
    "allow_whitespace_only_pieces": True,
    "normalization_rule_name": "identity",
    "remove_extra_whitespaces": False,
    "character_coverage": 0.99995,
}


def their_model(texts, vocab_size, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts),
        model_writer=model,
        vocab_size=vocab_size,
        minloglevel=2,
        **{"model_type": "bpe"} | options,
    )
    return model.getvalue()


def tokens_of(model):
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    return processor.id_to_piece(list(range(len(processor))))
