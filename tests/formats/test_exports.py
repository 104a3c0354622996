import pytest

import bpe_studio as bpe
from bpe_studio.formats import FORMATS, export_formats
from tests.formats.support import exportable_to, ranks_file, run_snippet, trained, write_json

EXACT = ["huggingface", "gpt2", "tiktoken"]


@pytest.mark.parametrize("format", export_formats())
def test_the_snippet_loads_the_export(format, tmp_path):
    folder, tokenizer = tmp_path / "größe 1's $folder", exportable_to(format)
    tokenizer.export(folder, format=format)
    reference = tokenizer if format in EXACT else bpe.load(folder)
    assert run_snippet(format, folder)["ids"] == reference.encode("Hello, world!")


@pytest.mark.parametrize("format", EXACT)
def test_gaps_in_ids_are_kept(format, tmp_path):
    specials = {"<a>": 260, "<b>": 299}
    ranks_file(tmp_path / "r.tiktoken", [b"hi"])
    write_json(tmp_path / "tiktoken.json", {"special_tokens": specials})
    bpe.load(tmp_path / "r.tiktoken", split="gpt2").export(tmp_path / "out", format=format)
    peer = run_snippet(format, tmp_path / "out")["tokenizer"]
    options = {"allowed_special": "all"} if format == "tiktoken" else {}
    assert peer.encode("<a>hi<b>", **options) == [260, 256, 299]
    opened = bpe.load(tmp_path / "out")
    assert opened.special_tokens == specials
    with pytest.raises(bpe.BpeError, match="270"):
        opened.decode([270])


@pytest.mark.parametrize(
    ("recipe", "format", "message"),
    [
        ("byte-level", "gpt2", "qwen3.5; export to huggingface"),
        ("end-of-word", "tiktoken", "end-of-word; export to huggingface"),
        ("characters", "gpt2", "characters; export to huggingface"),
        *[("longest-match", format, "export to gct") for format in EXACT],
    ],
)
def test_a_refusal_says_why_and_names_a_format_that_works(recipe, format, message, tmp_path):
    refusal = FORMATS[format].refusal(trained(recipe).model)
    assert refusal.endswith(message)
    with pytest.raises(bpe.BpeError) as error:
        trained(recipe).export(tmp_path / "out", format=format)
    assert str(error.value) == refusal
    assert not (tmp_path / "out").exists()


def test_an_unknown_format_lists_the_known(tmp_path):
    with pytest.raises(bpe.BpeError, match="huggingface, gpt2, tiktoken, gct"):
        trained().export(tmp_path, format="onnx")
