"""Writes resources/unicode-classes.json. Run it with regex==2024.11.6, which has Unicode 16.

Two characters beyond ASCII are in one class if every test below treats them alike. A named split
may use no other test.
"""

import itertools
import json
import sys
from pathlib import Path

import regex

TESTS = [
    r"\s",
    r"[\p{Lu}\p{Lt}]",
    r"\p{Ll}",
    r"[\p{Lm}\p{Lo}]",
    r"\p{M}",
    r"\p{N}",
    r"\p{Alphabetic}",
    r"(?i:[stremvld])",
]
LETTER_SINCE_16, LETTER_SINCE_17 = "\u1c89", "\ua7ce"


def main() -> None:
    if not regex.match(r"\p{L}\P{L}", LETTER_SINCE_16 + LETTER_SINCE_17):
        sys.exit("This regex does not follow Unicode 16: install regex==2024.11.6.")
    tests = [regex.compile(test) for test in TESTS]
    numbers: dict[tuple[bool, ...], int] = {}

    def class_of(point: int) -> int:
        answers = tuple(bool(test.match(chr(point))) for test in tests)
        return numbers.setdefault(answers, len(numbers))

    runs = [
        (next(run), number) for number, run in itertools.groupby(range(128, 0x110000), class_of)
    ]
    starts, classes = zip(*runs, strict=True)
    table = {"unicode": "16.0", "starts": starts, "classes": classes}
    path = Path(__file__).parent.parent / "resources" / "unicode-classes.json"
    path.write_text(json.dumps(table, separators=(",", ":")) + "\n", "utf-8")


if __name__ == "__main__":
    main()
