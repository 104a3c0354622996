import pickle
import random
import subprocess
import sys

import pytest
import tokenizers
from sentencepiece import sentencepiece_model_pb2 as schema
from transformers import AutoTokenizer

import bpe_studio as bpe
from tests.formats.sentencepiece_support import (
    TEXTS,
    VARIANTS,
    documents,
    processor,
    variant,
    variant_file,
)
from tests.formats.support import ask_transformers_4, assert_same_model, edit_json, trained
from tests.sentencepiece_reference import AS_LLAMA, their_model

each_variant = pytest.mark.parametrize("name", VARIANTS)
WITH_SPECIALS = [f"{a}<s>{b}</s>" for a in ("", " ", "a ") for b in ("", "b", " b", "▁[REF]")]


def encoded(tokenizer, texts=TEXTS, **options):
    ids = [tokenizer.encode(text, **options) for text in texts]
    assert [each.tolist() for each in tokenizer.encode_batch(texts, **options)] == ids
    return ids


def hugging_face_ids(folder, texts):
    theirs = tokenizers.Tokenizer.from_file(str(folder / "tokenizer.json"))
    return [each.ids for each in theirs.encode_batch(texts, add_special_tokens=False)]


def edited(folder, change, name="as Llama"):
    message = schema.ModelProto.FromString(variant(name))
    change(message)
    (path := folder / "edited.model").write_bytes(message.SerializeToString())
    return path


@each_variant
def test_ids_equal_sentencepieces_and_survive_saving_and_exporting(tmp_path, name):
    path = variant_file(tmp_path, name)
    ours, theirs = bpe.load(path), processor(path)
    assert list(ours.vocab) == theirs.id_to_piece(list(range(len(theirs))))
    assert encoded(ours) == theirs.encode(TEXTS)
    ours.save(tmp_path / "saved")
    assert_same_model(bpe.load(tmp_path / "saved"), ours)
    assert_same_model(pickle.loads(pickle.dumps(ours)), ours)
    ours.export(tmp_path / "out", format="sentencepiece")
    again = processor(tmp_path / "out" / "tokenizer.model")
    assert again.encode(TEXTS) == theirs.encode(TEXTS)
    for role in ("unk_id", "bos_id", "eos_id", "pad_id"):
        assert getattr(again, role)() == getattr(theirs, role)()
    assert encoded(bpe.load(tmp_path / "out")) == encoded(ours)


@each_variant
@pytest.mark.parametrize("size", [150, 1000])
def test_ids_do_not_depend_on_where_blocks_end(tmp_path, tiny_chunks, name, size):
    path, text = variant_file(tmp_path, name), "".join(TEXTS[:200]) + "  "
    tiny_chunks(size)
    assert bpe.load(path).encode(text) == processor(path).encode(text)


@each_variant
def test_decoding_gives_sentencepieces_text_and_spans_follow_the_text(tmp_path, name):
    path = variant_file(tmp_path, name)
    ours, theirs = bpe.load(path), processor(path)
    for text in TEXTS[:150]:
        ids, spans = ours.encode(text), ours.spans(text)
        if theirs.unk_id() not in ids and not VARIANTS[name].get("remove_extra_whitespaces"):
            assert ours.decode(ids) == theirs.decode(ids)
        assert len(spans) == len(ids) and spans == sorted(spans)
        assert all(0 <= start <= end <= len(text) for start, end in spans)


def test_spans_and_names_of_a_prefix_bytes_and_fused_unknown_characters(tmp_path):
    with_bytes = bpe.load(variant_file(tmp_path))
    assert with_bytes.tokenize("Ω1") == ["▁", "<0xCE>", "<0xA9>", "1"]
    assert with_bytes.spans("Ω1") == [(0, 0), (0, 1), (0, 1), (1, 2)]
    without = bpe.load(variant_file(tmp_path, "defaults"))
    assert without.tokenize("ΩΨ Ω") == ["▁", "ΩΨ", "▁", "Ω"]


def test_the_command_line_names_the_tokens_of_a_long_text_alike(tmp_path):
    path, text = variant_file(tmp_path, "defaults"), "eta,Ω.tao" * 120_000
    (tmp_path / "text").write_bytes(text.encode())
    command = [sys.executable, "-m", "bpe_studio", "encode", path, tmp_path / "text", "--tokens"]
    assert subprocess.check_output(command).decode().split() == bpe.load(path).tokenize(text)


@pytest.mark.parametrize("name", ["as Llama", "symbols", "as Gemma"])
def test_the_export_to_hugging_face_gives_our_ids_and_opens_again(tmp_path, name):
    ours, texts = bpe.load(variant_file(tmp_path, name)), [*TEXTS, *WITH_SPECIALS, "[REF]<0x41>"]
    ours.export(tmp_path / "out", format="huggingface")
    expected, again = encoded(ours, texts, specials=True), bpe.load(tmp_path / "out")
    assert hugging_face_ids(tmp_path / "out", texts) == expected
    assert encoded(again, texts, specials=True) == expected
    if name != "as Gemma":
        again.export(tmp_path / "back", format="sentencepiece")
        assert processor(tmp_path / "back" / "tokenizer.model").encode(TEXTS) == encoded(ours)


def test_transformers_gives_our_ids_roles_and_text(tmp_path):
    ours = trained("sentencepiece", add_bos=True)
    ours.save(tmp_path)
    theirs, texts = AutoTokenizer.from_pretrained(tmp_path), [t for t in TEXTS if "▁" not in t]
    expected = [[1, *ids] for ids in encoded(ours, texts)]
    assert theirs(texts).input_ids == expected
    assert theirs.batch_decode(expected, skip_special_tokens=True) == texts
    assert (theirs.unk_token, theirs.bos_token, theirs.eos_token) == ("<unk>", "<s>", "</s>")
    assert ask_transformers_4(tmp_path, "t(texts).input_ids", texts=texts) == expected
    theirs.add_tokens(["ferry!"])
    theirs.save_pretrained(tmp_path)
    edited_ones, texts = bpe.load(tmp_path), ["a ferry!b", "aferry!", "ferry! a"]
    assert encoded(edited_ones, texts) == theirs(texts, add_special_tokens=False).input_ids
    assert edited_ones.merge_counts == ours.merge_counts


def metaspace(scheme, split):
    step = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": scheme, "split": split}
    return {"normalizer": None, "pre_tokenizer": step}


FORMS = {
    "prepend": {},
    "gemma": {
        "normalizer": {"type": "Replace", "pattern": {"String": " "}, "content": "▁"},
        "pre_tokenizer": {
            "type": "Split",
            "pattern": {"String": " "},
            "behavior": "MergedWithPrevious",
            "invert": False,
        },
    },
    "first": metaspace("first", False),
    "always": metaspace("always", False),
    "never": metaspace("never", True),
    "split and NFKC": metaspace("first", True) | {"normalizer": {"type": "NFKC"}},
}


@pytest.mark.parametrize("normalized", [False, True])
@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_tokenizer_json_is_followed(tmp_path, tiny_chunks, form, normalized):
    bpe.load(variant_file(tmp_path)).export(tmp_path / "in", format="huggingface")

    def change(document):
        document.update(FORMS[form])
        document["added_tokens"].append(document["added_tokens"][1] | {"content": "[REF]"})
        document["added_tokens"][-1]["special"] = False
        for token in document["added_tokens"]:
            token["normalized"] = normalized

    edit_json(tmp_path / "in" / "tokenizer.json", change)
    ours, texts = bpe.load(tmp_path / "in"), [*TEXTS, *WITH_SPECIALS, "".join(TEXTS[:99])]
    expected = hugging_face_ids(tmp_path / "in", texts)
    tiny_chunks(300)
    assert encoded(ours, texts, specials=True) == expected
    ours.save(tmp_path / "saved")
    assert_same_model(bpe.load(tmp_path / "saved"), ours)
    assert hugging_face_ids(tmp_path / "saved", texts) == expected


def test_runs_of_spaces_with_one_score_as_in_mistral(tmp_path):
    def tie_spaces(message):
        kept = [each for each in message.pieces if each.piece.strip("▁") or each.piece == "▁"]
        kept = [schema.ModelProto.SentencePiece.FromString(e.SerializeToString()) for e in kept]
        del message.pieces[:]
        message.pieces.extend(kept)
        for length in [2, 4, 8, 5, 16, 12, 13, 6, 9, 7, 10, 14, 3, 11]:
            message.pieces.add(piece="▁" * length, score=-1e9)

    path, texts = edited(tmp_path, tie_spaces), [" " * n + end for n in range(70) for end in "e1"]
    bpe.load(path).export(tmp_path / "out", format="sentencepiece")
    assert encoded(bpe.load(path), texts) == processor(path).encode(texts)
    assert processor(tmp_path / "out/tokenizer.model").encode(texts) == processor(path).encode(
        texts
    )


@pytest.mark.parametrize("scores", [1, 7, 300])
def test_of_tokens_with_one_score_the_leftmost_forms_first(tmp_path, scores):
    def change(message):
        draw = random.Random(0)
        for piece in message.pieces:
            piece.score = -1 - draw.randrange(scores)

    path, texts = edited(tmp_path, change), [*TEXTS, *documents(1)[:30], "eta=" * 2000]
    ours, expected = bpe.load(path), processor(path).encode(texts)
    assert encoded(ours, texts) == expected
    assert [node.id for node in bpe.explain(ours, texts[2]).tokens] == expected[2]
    assert "without tokenizer.json" in ours.save(tmp_path / "saved")
    smaller = bpe.load(tmp_path / "saved").truncated(len(ours) - 100)
    smaller.export(tmp_path / "out", format="sentencepiece")
    assert processor(tmp_path / "out/tokenizer.model").encode(texts) == encoded(smaller, texts)


@pytest.mark.parametrize("name", ["as Llama", "symbols", "defaults"])
@pytest.mark.parametrize("change", ["truncate", "extend", "configure"])
def test_a_changed_model_keeps_its_ids_and_sentencepiece_gives_ours(tmp_path, name, change):
    base = bpe.load(variant_file(tmp_path, name))
    greek = ["ο θάλαμος της θάλασσας, η θάλασσα " * 9, *documents(1)]
    if change == "truncate":
        changed = base.truncated(len(base) - 300)
        assert changed.vocab.items() < base.vocab.items()
    else:
        changed = (
            bpe.train_from_texts(greek, base=base, merges=300)
            if change == "extend"
            else base.configured(added_tokens=["ry le"], chat_template="chatml")
        )
        assert changed.vocab.items() > base.vocab.items()
    changed.export(tmp_path / "out", format="sentencepiece")
    texts = [*TEXTS, greek[0]]
    assert processor(tmp_path / "out/tokenizer.model").encode(texts) == encoded(changed, texts)
    assert encoded(bpe.load(tmp_path / "out"), texts) == encoded(changed, texts)
    if name != "defaults" and change != "configure":
        changed.export(tmp_path / "hf", format="huggingface")
        assert hugging_face_ids(tmp_path / "hf", texts) == encoded(changed, texts)


def test_the_studio_explains_and_examines_an_opened_model(tmp_path):
    ours = bpe.load(variant_file(tmp_path))
    explanation = bpe.explain(ours, "ferry Ω")
    assert [node.id for node in explanation.tokens] == ours.encode("ferry Ω")
    assert explanation.tokens[0].parts and "byte" in explanation.tokens[-1].note
    unreachable = {ours.model.names[id_] for id_ in bpe.health(ours).kinds["unreachable"]}
    assert {"<0x65>", "<0xFF>"} <= unreachable and not {"<0xCE>", "<0x7E>", "e"} & unreachable
    assert all(name.startswith("<0x") for name in unreachable)


@pytest.mark.parametrize(
    ("format", "make", "reason"),
    [
        ("sentencepiece", lambda _: trained(), "only sentencepiece models"),
        ("sentencepiece", lambda _: trained("sentencepiece", normalizer="NFC"), "normalizer"),
        ("huggingface", lambda path: bpe.load(variant_file(path, "defaults")), "normalizer"),
        ("tiktoken", lambda _: trained("sentencepiece"), "no place for the recipe"),
    ],
)
def test_an_export_that_would_change_ids_is_refused(tmp_path, format, make, reason):
    with pytest.raises(bpe.BpeError, match=reason):
        make(tmp_path).export(tmp_path / "out", format=format)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda document: document.update(metaspace("first", False)), "starts with one"),
        (lambda document: document["model"]["merges"].pop(), "any two tokens"),
    ],
)
def test_a_tokenizer_json_that_sentencepiece_cannot_follow_is_refused(tmp_path, change, reason):
    trained("sentencepiece").export(tmp_path / "in", format="huggingface")
    edit_json(tmp_path / "in" / "tokenizer.json", change)
    with pytest.raises(bpe.BpeError, match=reason):
        bpe.load(tmp_path / "in").export(tmp_path / "out", format="sentencepiece")


def _set(field, value, piece=300):
    return lambda message: setattr(message.pieces[piece], field, value)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda m: setattr(m.trainer_spec, "treat_whitespace_as_suffix", True), "as_suffix"),
        (lambda m: setattr(m.trainer_spec, "byte_fallback", False), "byte_fallback"),
        (lambda m: setattr(m.normalizer_spec, "precompiled_charsmap", b"\xff" * 9), "damaged"),
        (lambda m: m.ClearField("normalizer_spec"), "cut off"),
        (_set("piece", "e"), "listed twice"),
        (_set("piece", ""), "is empty"),
        (_set("piece", "Ωe"), "no token itself"),
        (_set("piece", "other", piece=3 + 0xCE), "<0xCE>"),
        (_set("type", 5), "yet merges"),
        (_set("score", float("nan")), "not a number"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(tmp_path, change, reason):
    with pytest.raises(bpe.BpeError, match=f"edited.model: .*{reason}"):
        bpe.load(edited(tmp_path, change))


def test_unigram_is_refused_by_name(tmp_path):
    model = their_model(documents(), 500, **AS_LLAMA, model_type="unigram")
    (tmp_path / "spiece.model").write_bytes(model)
    with pytest.raises(bpe.BpeError, match=r"spiece\.model: .*Unigram"):
        bpe.load(tmp_path / "spiece.model")


def test_a_file_of_countless_pieces_is_refused_before_it_is_parsed(tmp_path):
    (tmp_path / "huge.model").write_bytes(variant("as Llama") + b"\n\0" * 10_000_000)
    with pytest.raises(bpe.BpeError, match="more tokens than the limit"):
        bpe.load(tmp_path / "huge.model")


@pytest.mark.parametrize("name", ["as Llama", "case folding and symbols"])
def test_a_damaged_file_is_refused_by_name_or_works(tmp_path, name):
    draw, path, refused = random.Random(0), tmp_path / "damaged.model", 0
    for _ in range(40):
        data = bytearray(variant(name))
        for _ in range(draw.choice([1, 1, 200])):
            data[draw.randrange(len(data))] = draw.randrange(256)
        path.write_bytes(data[: draw.choice([len(data), draw.randrange(len(data))])])
        try:
            tokenizer = bpe.load(path)
        except bpe.BpeError as error:
            refused += 1
            assert "damaged.model" in str(error)
        else:
            assert len(tokenizer.spans(TEXTS[2])) == len(tokenizer.encode(TEXTS[2]))
    assert refused > 10
