"""The project file and the ID map beside a model."""

import pytest

import bpe_studio as bpe
from bpe_studio.embeddings import write_id_map
from bpe_studio.project_file import attach_project

PROJECT = bpe.Project(bpe.Source(text="low lower lowest"), merges=2)


@pytest.fixture
def model(tmp_path):
    tokenizer = bpe.train(PROJECT)
    tokenizer.save(tmp_path)
    return tokenizer


def test_they_go_with_the_model_that_they_describe(model, tmp_path):
    attach_project(PROJECT, tmp_path)
    write_id_map(model, model, tmp_path / "id_map.json")
    assert bpe.Project.read(tmp_path / "tokenizer.toml") == PROJECT
    with pytest.raises(bpe.BpeError, match="already holds a model"):
        model.save(tmp_path)
    assert (tmp_path / "tokenizer.toml").exists()
    model.export(tmp_path, format="gct", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["tokenizer.json"]


@pytest.mark.parametrize("history", ["own", "own, then updated", "edited", "saved again"])
def test_the_users_own_files_stay(model, tmp_path, history):
    path = tmp_path / "tokenizer.toml"
    if history.startswith("own"):
        PROJECT.write(path)
    if history != "own":
        attach_project(PROJECT, tmp_path)
    if history == "edited":
        path.write_text(path.read_text().replace("merges = 2", "merges = 3"))
    if history == "saved again":
        PROJECT.write(path)
    (tmp_path / "id_map.json").write_text('{"mine": 1}')
    before = path.read_bytes()
    model.save(tmp_path, overwrite=True)
    assert path.read_bytes() == before and (tmp_path / "id_map.json").exists()
