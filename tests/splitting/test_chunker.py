import random

import pytest

from bpe_studio.batch import Batch
from bpe_studio.splitting.chunker import Chunker
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import CLASSROOM_WORDS, EACH_DIGIT, SPLITS, WORDS, Split
from tests.splitting.patterns import CL100K, DEEPSEEK, UNSTABLE, random_split, random_text
from tests.strategies import AWKWARD

NOT_COMPILED = Split(r"^.{3}|(.)\1|(?<=a)b+|.{1,5}")
PATTERNS = [CL100K, r"\w+|\s", r"^.{3}|(?<=a)b+|.{1,5}", r"\b\w\w|é$", r"\S{1,130}"]
ALL_SPLITS = [*SPLITS.values(), WORDS, CLASSROOM_WORDS, *map(Split, PATTERNS), NOT_COMPILED]
CONVENTIONS = {
    "plain": Conventions(),
    "NFC": Conventions(normalizers=("NFC",)),
    "NFKC": Conventions(normalizers=("NFKC",)),
    "NFD and a prefix": Conventions(normalizers=("NFD",), add_prefix_space=True),
    "digits and a prefix": Conventions(presplits=(EACH_DIGIT,), add_prefix_space=True),
    "a chain": Conventions(normalizers=("NFC",), presplits=tuple(map(Split, DEEPSEEK[:2]))),
    "a slow chain": Conventions(presplits=(NOT_COMPILED,)),
}
TOKENS = [AddedToken("<|x y|>", 0), AddedToken("é!", 1, normalized=True)]


def streamed(pipeline, data, size):
    """The pieces and the added tokens, when the data comes in blocks of this size."""
    chunker, pieces, ids, originals = Chunker(pipeline), [], [], b""
    for start in range(0, len(data), size):
        chunk = chunker.feed(Batch.whole(data[start : start + size]), start + size < len(data))
        pieces += pipeline.pieces(chunk).segments()
        ids += chunk.literals.ids.tolist()
        originals += b"".join(chunk.original.segments())
    assert originals == data
    return pieces, ids


def check_streaming(pipeline, text, size):
    data = text.encode()
    assert streamed(pipeline, data, size) == streamed(pipeline, data, len(data) + 1), (text, size)


def random_runs(draw, units):
    """Repeats, among which there is often no safe cut."""
    runs = (draw.choices(units, k=draw.randint(1, 4)) for _ in range(draw.randint(1, 6)))
    return "".join(("".join(run) + draw.choice("1aé")) * draw.randint(1, 30) for run in runs)


@pytest.mark.parametrize("conventions", CONVENTIONS.values(), ids=CONVENTIONS)
@pytest.mark.parametrize("split", ALL_SPLITS, ids=lambda split: split.name or split.pattern[:12])
def test_pieces_do_not_depend_on_where_blocks_end(tiny_chunks, split, conventions):
    tiny_chunks(1)
    draw, pipeline = random.Random(0), Pipeline(split, TOKENS, conventions)
    for _ in range(20):
        units = draw.choice([AWKWARD, UNSTABLE, ["<|x y|>", "e\u0301!", "é!", "7", " ", "b"]])
        check_streaming(pipeline, random_runs(draw, units), draw.randint(1, 50))


@pytest.mark.parametrize("seed", range(3))
def test_random_chains_resume_where_they_left_off(tiny_chunks, seed):
    tiny_chunks(1)
    draw = random.Random(seed)
    for _ in range(20):
        split, *presplits = (random_split(draw) for _ in range(draw.randint(1, 2)))
        pipeline = Pipeline(split, conventions=Conventions(presplits=tuple(presplits)))
        # No pattern here can see past this, which keeps its look-ahead within the bound.
        text = "".join(random_text(draw, 6) + "\n猫 1aB-" for _ in range(40))
        check_streaming(pipeline, text, draw.randint(1, 50))


@pytest.mark.parametrize("flag", ["lstrip", "rstrip", "single_word"])
@pytest.mark.parametrize("split", [SPLITS["gpt2"], Split(r"[\s\S]")], ids=["gpt2", "characters"])
def test_tokens_with_flags_are_found_wherever_blocks_end(tiny_chunks, split, flag):
    tiny_chunks(1)
    draw, pipeline = random.Random(0), Pipeline(split, [AddedToken("<m>", 0, **{flag: True})])
    for _ in range(60):
        text = "".join(draw.choices(["<m>", " ", "\n", "\u3000", "a", "é", "."], k=40))
        check_streaming(pipeline, text, draw.randint(1, 12))


@pytest.mark.parametrize("conventions", CONVENTIONS.values(), ids=CONVENTIONS)
@pytest.mark.parametrize(
    "split", [SPLITS["qwen3.5"], SPLITS["gpt4o"], Split(CL100K), Split(".{1,5}"), NOT_COMPILED]
)
def test_text_without_spaces_still_streams(tiny_chunks, split, conventions):
    tiny_chunks(1)
    pipeline = Pipeline(split, [AddedToken("<|endoftext|>", 0)], conventions)
    for unit in ["7", "猫，1", '{"a":1},', "<|endoftext|>", "'a1", "e\u03011", "\u1100\u11611"]:
        data = unit.encode() * 300
        assert len(Chunker(pipeline).feed(Batch.whole(data), True).original.data) > len(data) // 2
