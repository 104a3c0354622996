"""`encode` and `decode`. Both work a part at a time, so that any size fits in memory."""

import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from bpe_studio.cli import options
from bpe_studio.cli.commands import Argument
from bpe_studio.cli.progress import progress_bars, tell_if_slow
from bpe_studio.cli.terminal import tell, write
from bpe_studio.errors import BpeError, check_choice
from bpe_studio.options import Option
from bpe_studio.source import Source

_InputFile = Annotated[Path, Argument("FILE", "By default, standard input.")]


def encode(
    tokenizer: options.Model,
    encoding: options.Encoding,
    threads: options.Threads,
    output: Annotated[
        Path | None, Option("Write here: a NumPy array, if it ends in .npy.", "FILE")
    ],
    tokens: Annotated[bool, Option("Print token names, not IDs.")],
    specials: options.Specials,
    format: Annotated[str | None, Option("Encode even a file of records as plain text.", "text")],
    file: _InputFile = Path("-"),
) -> None:
    """Print a text's token IDs on one line."""
    from bpe_studio.cli import streams

    as_array = output is not None and output.suffix.lower() == ".npy"
    if tokens and as_array:
        raise BpeError("a .npy file holds IDs: leave out --tokens, or choose another file name")
    check_choice("format", format or "text", ["text"])
    tell_if_slow(tokenizer.model)
    source = Source(file, format=format, **encoding)
    with (
        streams.opened_output(output, file) as target,
        # A bar would be drawn over what is printed to the same terminal.
        progress_bars(hidden=output is None and sys.stdout.isatty()) as show,
        closing(streams.encoded(tokenizer, source, show, specials=specials, **threads)) as chunks,
    ):
        if as_array:
            count = streams.write_array(target, chunks, tokenizer.encoder.dtype)
        elif tokens:
            count = streams.write_names(target, chunks, tokenizer, specials)
        else:
            count = streams.write_ids(target, chunks)
    if output is not None:
        tell(f"Saved {count:,} {'tokens' if tokens else 'IDs'} to {output}")


def decode(
    tokenizer: options.Model,
    encoding: options.Encoding,
    output: Annotated[Path | None, Option("Write here.", "FILE")],
    specials: Annotated[bool, Option("Keep special tokens.")],
    file: _InputFile = Path("-"),
) -> None:
    """Turn token IDs back into text.

    It reads a .npy array, or numbers between whitespace, commas or brackets.
    """
    from bpe_studio.cli import streams
    from bpe_studio.encoding.decoder import Decoder

    last = b""
    with streams.opened_output(output, file) as target:
        ids = streams.read_ids(Source(file, **encoding))
        for last in filter(None, Decoder(tokenizer.model, specials).decode_parts(ids)):
            target.write(last)
    if output is None and sys.stdout.isatty() and not last.endswith(b"\n"):
        write(b"\n")
