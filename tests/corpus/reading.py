"""Reads a corpus as its consumers do, and checks what every part promises on the way."""

import pickle

import pytest

from bpe_studio.corpus import open_corpus
from bpe_studio.errors import BpeError
from bpe_studio.progress import Skipped
from bpe_studio.source import Source

DOCUMENTS = [
    "The café opened at nine.",
    "Commas, semicolons; tabs\tand | bars",
    'She said "hi" twice',
    "Two\nlines, and\r\na third\rand a fourth\n",
    " 猫 and 🦊 keep\u2028their spaces ",
    "2024-03-01",
]


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def read_part(part):
    segments, skipped, stored, continues = [], Skipped(), 0, False
    for block in pickle.loads(pickle.dumps(part)).read():
        data, starts, ends = block.batch
        assert len(data) <= 5 << 20 and block.stored_bytes >= 0
        assert (starts <= ends).all() and (ends[:-1] <= starts[1:]).all()
        assert ends.max(initial=0) <= len(data)
        found = block.batch.segments()
        if continues:
            segments[-1] += found.pop(0)
        segments += found
        continues = block.continues
        skipped += block.skipped
        stored += block.stored_bytes
    assert not continues and stored == part.stored_bytes
    return segments, skipped


def read_all(path, find_cut=None, **options):
    """The documents, and what was skipped."""
    corpus = open_corpus(Source(path, **options))
    documents, skipped = [], corpus.skipped
    parts = corpus.parts(find_cut)
    assert sum(part.stored_bytes for part in parts) == corpus.stored_bytes
    for part in parts:
        segments, more = read_part(part)
        skipped += more
        try:
            documents += [segment.decode() for segment in segments]
        except UnicodeDecodeError:
            part.explain_bad_text()
    return documents, skipped


def read(path, **options):
    return read_all(path, **options)[0]


def refusal(path, **options):
    with pytest.raises(BpeError) as caught:
        read(path, **options)
    message = str(caught.value)
    assert "\n" not in message
    return message


def divide_finely(monkeypatch, part_bytes):
    monkeypatch.setattr("bpe_studio.corpus.corpus.SMALLEST_PART_BYTES", part_bytes)
    monkeypatch.setattr("bpe_studio.corpus.corpus.LARGEST_PART_BYTES", part_bytes)
