import random
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import normalizers

from bpe_studio.batch import Batch
from bpe_studio.splitting.conventions import AddedToken, Conventions
from bpe_studio.splitting.normalizing import normalize, normalized
from bpe_studio.splitting.pipeline import Pipeline
from bpe_studio.splitting.splits import CLASSROOM_WORDS, SPLITS, WORDS
from bpe_studio.splitting.unicode import as_text, members, stored_classes
from tests.splitting.patterns import UNSTABLE

FORMS = ["NFC", "NFD", "NFKC", "NFKD"]
each_form = pytest.mark.parametrize("form", FORMS)
unstable_text = st.lists(st.sampled_from(UNSTABLE), max_size=30).map("".join)


def theirs(text, *forms):
    return normalizers.Sequence([getattr(normalizers, f)() for f in forms]).normalize_str(text)


@each_form
def test_every_character_normalizes_as_in_tokenizers(form):
    characters = [chr(point) for point in range(0x30000) if not 0xD800 <= point < 0xE000]
    alone = " ".join(characters)
    for text in (alone, theirs(alone, "NFD"), "\u0345\u0334".join(characters[:0x1F000])):
        assert normalize(text, [form]) == theirs(text, form)


@each_form
def test_random_clusters_normalize_as_in_tokenizers(form):
    draw, characters = random.Random(0), as_text(members(stored_classes()["normalized"]))
    characters = [each for each in characters if not "가" < each < "힣"]
    parts = unicodedata.normalize("NFD", "".join(characters))
    text = "".join(draw.choice(draw.choice([characters, parts, UNSTABLE])) for _ in range(100_000))
    assert normalize(text, [form]) == theirs(text, form)


def test_characters_newer_than_the_tables_of_tokenizers_are_left_alone():
    for text in ("\u32ff", "\U00011935\U00011930", "a\u0345\u1df9", "\U0001fbf1"):
        assert normalize(text, ["NFKC"]) == text != unicodedata.normalize("NFKC", text)


@given(unstable_text, st.lists(st.sampled_from(FORMS), min_size=1, max_size=3))
def test_forms_in_a_row(text, forms):
    assert normalize(text, forms) == theirs(text, *forms)


@each_form
@given(st.lists(unstable_text, max_size=4))
def test_segments_normalize_apart_and_edits_cover_all_that_changes(form, texts):
    batch = Batch.of([text.encode() for text in texts])
    result, edits = normalized(batch, [form]) or (batch, [[0]] * 4)
    assert result.segments() == [theirs(text, form).encode() for text in texts]
    rebuilt = bytearray(batch.data)
    for old_start, old_end, new_start, new_end in reversed(list(zip(*edits, strict=True))):
        rebuilt[old_start:old_end] = result.data[new_start:new_end].tobytes()
    assert rebuilt == result.data.tobytes()


@each_form
@given(st.lists(st.sampled_from([b"e", b"\xcc\x81", b"\xcc", b"\x81", b"\xff", "ẛ".encode()])))
def test_invalid_bytes_are_kept_and_part_clusters(form, parts):
    batch = Batch.whole(b"".join(parts))
    expected = unicodedata.normalize(form, b"".join(parts).decode(errors="surrogateescape"))
    result = (normalized(batch, [form]) or [batch])[0]
    assert result.segments() == [expected.encode(errors="surrogateescape")]


@pytest.mark.parametrize("text", ["\ufdfa" * 50_000, "a" + "\u0301\u0323" * 200_000], ids=len)
def test_text_that_grows_much_or_is_one_huge_cluster(text):
    assert normalize(text, ["NFKD"]) == theirs(text, "NFKD")


def test_text_that_does_not_change_is_not_copied():
    assert normalized(Batch.whole("Việt हिन्दी ড়া தமிழா 한국어 q̣̇".encode()), ["NFC"]) is None


@pytest.mark.parametrize(
    ("split", "expected"),
    [(WORDS, ["Café", "ABC", "fin", "\u0301x"]), (CLASSROOM_WORDS, ["caf", "abc", "fin", "x"])],
)
def test_words_are_found_in_the_normalized_text(split, expected):
    pipeline = Pipeline(split, conventions=Conventions(normalizers=("NFKC",)))
    assert pipeline.split_text("Cafe\u0301 ＡＢＣ\u3000ﬁn´x") == expected


def test_a_token_is_found_before_or_after_normalizing_as_its_flag_says():
    tokens = [AddedToken("<a>", 0), AddedToken("＜b＞", 1, normalized=True)]
    pipeline = Pipeline(SPLITS["gpt2"], tokens, Conventions(normalizers=("NFKC",)))
    chunk = pipeline.prepare(Batch.whole("＜a＞<a>\u0338<b>＜b＞".encode()))
    assert chunk.literals.ids.tolist() == [0, 1, 1]
    assert chunk.text.segments() == [b"<a>", "\u0338".encode()]
