"""What is not data in a folder that the `datasets` library, the Hub or Spark wrote."""

import re
from collections.abc import Sequence
from pathlib import Path

ABOUT_A_DATASET = "about the dataset, not part of it"

_MANIFESTS = frozenset({"dataset_info.json", "dataset_infos.json", "dataset_dict.json"})
_SPARK = re.compile(
    r"_(SUCCESS|temporary|metadata|common_metadata|spark_metadata|delta_log|(started|committed)_\w+)"
)
_PAPERS = re.compile(r"(?i:readme|licen[cs]e|citation|changelog|notice)(\.(md|txt|rst|cff))?")
# The caches that `map` and `filter` leave would repeat the rows.
_BESIDE_DATA = re.compile(r"state\.json|cache-\w+\.arrow|.*\.lock")
# A dataset card begins with settings in YAML, which have keys that no other README has.
_CARD = re.compile(
    rb"---\s(?:(?!\n---).)*?^(dataset_info|configs|task_categories|size_categories|pretty_name):",
    re.DOTALL | re.MULTILINE,
)
_CARD_BYTES = 1 << 16


def is_paper(name: str) -> bool:
    return _PAPERS.fullmatch(name) is not None


def not_data(folder: str, names: Sequence[str]) -> dict[str, str]:
    """Those of a folder's entries that are to be left out, each with the reason."""
    left_out = dict.fromkeys(filter(_SPARK.fullmatch, names), "Spark's own, not data")
    if _MANIFESTS.intersection(names) or ("README.md" in names and _is_card(folder)):
        loader = f"{Path(folder).resolve().name}.py"
        for name in names:
            if name in (*_MANIFESTS, loader) or is_paper(name) or _BESIDE_DATA.fullmatch(name):
                left_out[name] = ABOUT_A_DATASET
    return left_out


def _is_card(folder: str) -> bool:
    readme = Path(folder, "README.md")
    if not readme.is_file():
        return False
    with readme.open("rb") as file:
        return _CARD.match(file.read(_CARD_BYTES)) is not None
