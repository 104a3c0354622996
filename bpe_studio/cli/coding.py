"""`encode` and `decode`."""

from __future__ import annotations

import json
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from bpe_studio.cli import options
from bpe_studio.cli.files import STANDARD_INPUT, check_output_file, is_stored, open_model, read_text
from bpe_studio.cli.terminal import progress_bars, tell, write
from bpe_studio.errors import BpeError

if TYPE_CHECKING:
    from bpe_studio.tokenizer import Tokenizer

InputFile = Annotated[
    Path,
    Argument(
        metavar="FILE", parser=options.path, help="By default, standard input.", show_default=False
    ),
]


def encode(
    model: options.ModelPath,
    file: InputFile = STANDARD_INPUT,
    output: Annotated[
        Path | None, options.output_file("Write here; as an array if it is .npy.")
    ] = None,
    tokens: Annotated[bool, Option("--tokens", help="Print token names, not IDs.")] = False,
    specials: options.Specials = False,
    encoding: options.Encoding = "utf-8",
    threads: options.Threads = None,
    vocab_size: options.ModelSize = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Print a text's token IDs on one line."""
    as_array = output is not None and output.suffix.lower() == ".npy"
    if tokens and as_array:
        raise BpeError("a .npy file holds IDs: leave out --tokens, or choose another file name")
    check_output_file(output, [file])

    import numpy as np

    from bpe_studio.cli.ids import id_line
    from bpe_studio.outputs import whole_file

    tokenizer = open_model(model, split, pattern, vocab_size)
    if tokens:
        _deliver(_name_line(tokenizer, read_text(file, encoding), specials), output)
        return
    if is_stored(file):
        with progress_bars() as show:
            ids = tokenizer.encode_file(
                file, specials=specials, encoding=encoding, threads=threads, progress=show
            )
    else:
        text = read_text(file, encoding)
        [ids] = tokenizer.encode_batch([text], specials=specials, threads=threads)
    if output is not None and as_array:
        with whole_file(output) as array_file:
            np.save(array_file, ids)
    else:
        _deliver(id_line(ids), output)
    if output is not None:
        tell(f"Saved {len(ids):,} IDs to {output}")


def decode(
    model: options.ModelPath,
    file: InputFile = STANDARD_INPUT,
    output: Annotated[Path | None, options.output_file("Write here.")] = None,
    specials: Annotated[bool, Option("--specials", help="Keep special tokens.")] = False,
    encoding: options.Encoding = "utf-8",
    vocab_size: options.ModelSize = None,
    split: options.ModelSplit = None,
    pattern: options.ModelPattern = None,
) -> None:
    """Print the text of token IDs, in digits or a .npy array."""
    check_output_file(output, [file])

    from bpe_studio.cli.ids import read_ids

    tokenizer = open_model(model, split, pattern, vocab_size)
    data = tokenizer.decode_bytes(read_ids(file, encoding), specials=specials)
    _deliver([data], output)
    if output is None and sys.stdout.isatty() and not data.endswith(b"\n"):
        write(b"\n")


def _name_line(tokenizer: Tokenizer, text: str, specials: bool) -> Iterator[bytes]:
    names = tokenizer.tokenize(text, specials=specials)
    # Byte-level names hold no spaces, so there a quotation mark cannot be taken for quoting.
    has_spaces = tokenizer.model.recipe.naming != "byte-map"
    spelled = {
        name: json.dumps(name, ensure_ascii=False)
        if " " in name or not name.isprintable() or (has_spaces and name.startswith('"'))
        else name
        for name in set(names)
    }
    yield " ".join(map(spelled.__getitem__, names)).encode(errors="replace")
    yield b"\n"


def _deliver(parts: Iterable[bytes], output: Path | None) -> None:
    from bpe_studio.outputs import whole_file

    if output is None:
        for part in parts:
            write(part)
    else:
        with whole_file(output) as file:
            file.writelines(parts)
