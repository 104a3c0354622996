"""The examples run, those of each release's manual too, and the links lead somewhere."""

import io
import re
import shlex
from pathlib import Path

import pytest

from bpe_studio.cli import main
from tests.references import made_up_text

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
RELEASED_PAGES = sorted((ROOT / "tests" / "released").glob("*/examples/*.md"))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """Each with what is piped into it. The tutorial's need data that it downloads."""
    lines = "" if page.name == "tutorial.md" else "".join(blocks(page, "sh"))
    return re.findall(r'^(?:echo "(.*)" \| )?bpe-studio (.+)', lines, re.M)


def pages_with(examples):
    pages = [page for page in PAGES + RELEASED_PAGES if examples(page)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where a reader would be: beside a `corpus.txt`."""
    text = (ROOT / "resources" / "sample.txt").read_bytes() + made_up_text(0, 50_000).encode()
    (tmp_path / "corpus.txt").write_bytes(text)
    monkeypatch.chdir(tmp_path)


@pages_with(lambda page: blocks(page, "python"))
def test_python_examples(page, folder):
    names = {}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), names)


@pages_with(commands)
def test_commands(page, folder, monkeypatch):
    for piped, arguments in commands(page):
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(piped.encode())))
        assert main(shlex.split(arguments)) == 0, arguments


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")
    ):
        path = page.parent / target if target else page
        assert path.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
