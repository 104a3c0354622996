"""The benchmark's inputs: cut from the corpora given, or made of seeded random characters."""

import csv
import gzip
import json
import re
from itertools import pairwise, zip_longest
from pathlib import Path
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.parquet

import bpe_studio as bpe

MEGABYTE = 1_000_000
SMALL_FILES = 50_000
RECORD_CHARACTERS = 2000


def _random_text(alphabet, length, weights=None):
    points = np.random.default_rng(0).choice([*map(ord, alphabet)], length, p=weights)
    return points.astype("<u4").tobytes().decode("utf-32-le")


def _chinese(size):
    alphabet = "，。" + "".join(map(chr, range(0x4E00, 0x4E00 + 4000)))
    weights = 1 / np.arange(2, len(alphabet) + 2)
    return _random_text(alphabet, size // 3, weights / weights.sum())


SHAPES = {
    "Chinese without spaces": _chinese,
    "one line of DNA": lambda size: _random_text("ACGT", size),
    "one long repeat": lambda size: "=" * size,
    "newlines and spaces": lambda size: "\n " * (size // 2),
    "all pieces distinct": lambda size: _random_text("abcdefghijklmnopqrstuvwxyz   ", size),
}


class Inputs:
    """Each is made on first use, and kept in the folder."""

    def __init__(self, folder):
        self._folder = Path(folder)

    def _made(self, name, write):
        path = self._folder / name
        if not path.exists():
            write(path)
        return str(path)

    def sized(self, corpus, size):
        """The corpus cut to a size, or repeated up to it."""

        def write(path):
            with Path(corpus).open("rb") as source, path.open("wb") as target:
                data = source.read(size).decode(errors="ignore").encode()
                for start in range(0, size, len(data)):
                    target.write(data[: size - start].decode(errors="ignore").encode())

        return self._made(f"{Path(corpus).stem}-{size}.txt", write)

    def shape(self, name, size):
        return self._made(
            f"{name}-{size}.txt", lambda p: p.write_bytes(SHAPES[name](size).encode())
        )

    def formats(self, corpus):
        """The same text in each corpus format."""
        text = Path(corpus).read_bytes().decode()

        def cut(step):
            """Records of about this length. They begin at a space, so no word is cut."""
            starts = {text.find(" ", place) for place in range(step, len(text), step)} - {-1}
            return [text[start:end] for start, end in pairwise([0, *sorted(starts), len(text)])]

        def json_lines(records):
            objects = ({"text": r} if isinstance(r, str) else r for r in records)
            return "".join(json.dumps(r, ensure_ascii=False) + "\n" for r in objects).encode()

        def table(path):
            with path.open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([record] for record in ["text", *cut(RECORD_CHARACTERS)])

        def folder(path):
            path.mkdir()
            for number, record in enumerate(cut(len(text) // SMALL_FILES + 1)):
                (path / f"{number}.txt").write_bytes(record.encode())

        def chats():
            """Eight turns each."""
            turns = [{"role": "user", "content": r} for r in cut(RECORD_CHARACTERS // 8)]
            return [{"messages": turns[at : at + 8]} for at in range(0, len(turns), 8)]

        def instructions():
            pairs = zip_longest(*[iter(cut(RECORD_CHARACTERS // 6))] * 2, fillvalue="")
            return [{"instruction": one, "input": "", "output": other} for one, other in pairs]

        def arrow(path):
            rows = pa.table({"text": records})
            with pa.ipc.new_stream(path, rows.schema) as file:
                file.write_table(rows, 1000)

        records = cut(RECORD_CHARACTERS)
        writers = {
            "records.jsonl": lambda path: path.write_bytes(json_lines(records)),
            "million-records.jsonl": lambda p: p.write_bytes(
                json_lines(cut(len(text) // 10**6 + 1))
            ),
            "records.parquet": lambda p: pyarrow.parquet.write_table(
                pa.table({"text": records}), p
            ),
            "records.json": lambda p: p.write_text(json.dumps([{"text": r} for r in records])),
            "records.csv": table,
            "records.arrow": arrow,
            "chats.jsonl": lambda path: path.write_bytes(json_lines(chats())),
            "chats.json": lambda path: path.write_text(json.dumps(chats(), indent=2)),
            "chats.parquet": lambda p: pyarrow.parquet.write_table(
                pa.Table.from_pylist(chats()), p, row_group_size=1000
            ),
            "instructions.jsonl": lambda path: path.write_bytes(json_lines(instructions())),
            "nested.jsonl": lambda path: path.write_bytes(
                json_lines({"id": n, "post": {"body": r}} for n, r in enumerate(records))
            ),
            "records.jsonl.gz": lambda path: path.write_bytes(
                gzip.compress(json_lines(records), 1)
            ),
            "utf-16.txt": lambda path: path.write_bytes(text.encode("utf-16")),
            f"{SMALL_FILES}-files": folder,
        }
        return {name: self._made(name, write) for name, write in writers.items()}

    def decomposed(self, corpus):
        """The corpus in NFD, so that a normalizer has much to do."""
        return self._made(
            f"{Path(corpus).stem}-nfd.txt",
            lambda path: path.write_bytes(
                normalize("NFD", Path(corpus).read_bytes().decode()).encode()
            ),
        )

    def without_specials(self, corpus):
        """gigatoken always matches special tokens. sentencepiece's trainer counts each of its own,
        and each byte token, as a character, and skips every document that holds ▅."""
        spelled = r"<\|(?:endoftext|padding)\|>|<s>|</s>|<unk>|<0x[0-9A-F]{2}>|▅".encode()
        return self._made(
            f"{Path(corpus).stem}-plain.txt",
            lambda path: path.write_bytes(re.sub(spelled, b"", Path(corpus).read_bytes())),
        )

    def pythia(self):
        return self._made("pythia", lambda path: bpe.load("hf:EleutherAI/pythia-70m").save(path))

    def gpt2(self):
        def write(path):
            tokenizer = bpe.load("hf:openai-community/gpt2")
            tokenizer.export(f"{path}-tiktoken", format="tiktoken", overwrite=True)
            tokenizer.save(path)

        return self._made("gpt2", write)

    def model(self, corpus, **options):
        name = "-".join([Path(corpus).name, *map(str, options.values())])
        return self._made(name, lambda path: bpe.train(corpus, **options).save(path))
