"""Made-up text, and what Hugging Face's trainer learns from a text."""

import json
import random

from tokenizers import Regex, Tokenizer, models, pre_tokenizers, trainers

_ALPHABETS = [
    "etaoinshrdlu",
    "etaoinscmfwyp",
    "оеаинтсрвл",
    "的一是了我不人在他有",
    "कतरसनािीे",
    "01729",
]
_BETWEEN = [" "] * 12 + [", ", ".\n", "\n\n    ", "'s ", " (", ") ", "\t", " 🦊 ", "\r\n"]


def made_up_text(seed, length):
    """Random words in several scripts, a few of them common and most of them rare."""
    draw = random.Random(0)
    words = [
        "".join(draw.choices(draw.choice(_ALPHABETS), k=draw.randint(1, 9))) for _ in range(20_000)
    ]
    draw.seed(seed)
    chosen = draw.choices(words, [1 / (rank + 5) for rank in range(len(words))], k=length // 5)
    return "".join(word + draw.choice(_BETWEEN) for word in chosen)[:length]


def hugging_face_model(texts, expression, vocab_size):
    """The `model` entry of the `tokenizer.json` that its `BpeTrainer` gives."""
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [
            pre_tokenizers.Split(Regex(expression), "isolated"),
            pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False),
        ]
    )
    trainer = trainers.BpeTrainer(
        vocab_size=vocab_size,
        min_frequency=2,
        special_tokens=["<|endoftext|>", "<|padding|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator(texts, trainer)
    return json.loads(tokenizer.to_str())["model"]


def saved_files(tokenizer, folder):
    tokenizer.save(folder, overwrite=True)
    return {path.name: path.read_bytes() for path in folder.iterdir()}
