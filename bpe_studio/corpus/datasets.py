"""What is not data in a folder: what `datasets`, the Hub, Spark or BPE Studio left beside it."""

import re
from collections.abc import Sequence
from pathlib import Path

ABOUT_A_DATASET = "about the dataset, not part of it"

_MANIFESTS = frozenset({"dataset_info.json", "dataset_infos.json", "dataset_dict.json"})
_SPARK = re.compile(
    r"_(SUCCESS|temporary|metadata|common_metadata|spark_metadata|delta_log|(started|committed)_\w+)"
)
_README_OR_LIKE = re.compile(
    r"(?i:readme|licen[cs]e|citation|changelog|notice)(\.(md|txt|rst|cff))?"
)
# The caches that `map` and `filter` leave would repeat the rows.
_BESIDE_DATA = re.compile(r"state\.json|cache-\w+\.arrow|.*\.lock")
# A dataset card begins with settings in YAML, which have keys that no other README has.
_CARD = re.compile(
    rb"---\s(?:(?!\n---).)*?^(dataset_info|configs|task_categories|size_categories|pretty_name):",
    re.DOTALL | re.MULTILINE,
)
# A loading script usually has its folder's name. In a renamed folder, its base class shows it.
_LOADER = re.compile(rb"(?s).*\(datasets\.\w+BasedBuilder\)")
_HEAD_BYTES = 1 << 16
# A run's own files must not change the corpus of the next run.
_OF_A_MODEL = re.compile(
    r"(model|vocab|merges|special_tokens|training|tokenizer|tokenizer_config|id_map)\.json"
)
_PROJECT = re.compile(rb"(?ms)(?>.*?^format_version\s*=).*^\[\[sources\]\]")


def is_readme_or_like(name: str) -> bool:
    return _README_OR_LIKE.fullmatch(name) is not None


def not_data(folder: str, names: Sequence[str]) -> dict[str, str]:
    """The names to leave out of this folder, each with the reason."""
    left_out = dict.fromkeys(filter(_SPARK.fullmatch, names), "Spark's own, not data")
    if _MANIFESTS.intersection(names) or (
        "README.md" in names and _has(_CARD, folder, "README.md")
    ):
        loader = f"{Path(folder).resolve().name}.py"
        for name in names:
            is_loader = name == loader or (name.endswith(".py") and _has(_LOADER, folder, name))
            if (
                is_loader
                or name in _MANIFESTS
                or is_readme_or_like(name)
                or _BESIDE_DATA.fullmatch(name)
            ):
                left_out[name] = ABOUT_A_DATASET
    if "model.json" in names and ("merges.json" in names or "training.json" in names):
        left_out |= dict.fromkeys(filter(_OF_A_MODEL.fullmatch, names), "a saved tokenizer")
    for name in names:
        if name.endswith(".toml") and _has(_PROJECT, folder, name):
            left_out[name] = "a project file"
    return left_out


def _has(start: re.Pattern[bytes], folder: str, name: str) -> bool:
    """Whether that file begins in this way."""
    path = Path(folder, name)
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return start.match(file.read(_HEAD_BYTES)) is not None
