"""Results go to standard output as exact bytes; messages to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from contextlib import suppress

from bpe_studio.cli.tables import one_line
from bpe_studio.errors import BpeError


class OutputClosed(Exception):
    """The reader of a pipe went away. Not an `OSError`, which would pass for a file's."""


def write(data: bytes) -> None:
    try:
        rest = memoryview(data)
        while rest:  # Under PYTHONUNBUFFERED, one call may write only a part.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    except OSError as error:
        # Python flushes again when it exits, and would print the same error at length.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise OutputClosed from None
        raise BpeError(f"cannot write to standard output: {error.strerror}") from None


def write_lines(lines: Iterable[str]) -> None:
    write("".join(f"{line}\n" for line in lines).encode(errors="surrogateescape"))


def write_json(value: object) -> None:
    write_lines([json.dumps(value, indent=2)])


def tell(message: str) -> None:
    with suppress(OSError):
        print(one_line(message), file=sys.stderr, flush=True)
