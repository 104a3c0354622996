import pickle

import pytest

import bpe_studio as bpe
from bpe_studio.formats import FORMATS, Format, export_formats, identify
from bpe_studio.formats.documents import read_start
from tests.formats.support import RECIPES, assert_same_model, contents, trained


class Pickled(Format):
    name = title = "pickled"
    file_names = ("model.pickled",)

    def recognises(self, folder, name):
        return read_start(folder.find(name)).startswith(b"MADE UP")

    def read(self, folder, name, given):
        return pickle.loads(folder.require(name).read_bytes().removeprefix(b"MADE UP"))

    def write(self, model):
        return {"model.pickled": b"MADE UP" + pickle.dumps(model)}


def test_a_made_up_format_exports_opens_and_is_guarded(monkeypatch, tmp_path):
    monkeypatch.setitem(FORMATS, "pickled", Pickled())
    trained().export(tmp_path, format="pickled")
    assert identify(tmp_path).name == tmp_path.name
    assert_same_model(bpe.load(tmp_path), trained())
    with pytest.raises(bpe.BpeError, match="already holds a model"):
        trained().save(tmp_path)
    renamed = (tmp_path / "model.pickled").rename(tmp_path / "any name.bin")
    assert identify(renamed).name == "any name"
    for path in (tmp_path, renamed):
        assert_same_model(bpe.load(path), trained())


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_format_knows_whether_its_export_opens_as_the_same_tokenizer(recipe, tmp_path):
    tokenizer = trained(recipe)
    for name, format in export_formats().items():
        if format.refusal(tokenizer.model) is None:
            tokenizer.export(tmp_path / name, format=name)
            assert set(contents(tmp_path / name)) <= set(format.file_names)
            try:
                is_same = bpe.load(tmp_path / name).vocab == tokenizer.vocab
            except bpe.BpeError:
                is_same = False
            assert format.reopens(tokenizer.model) == is_same


def test_a_refusal_can_name_formats_by_their_titles():
    refusal = FORMATS["gpt2"].refusal(trained().model, by_title=True)
    assert refusal.startswith("GPT-2 ") and refusal.endswith("export to Hugging Face")
