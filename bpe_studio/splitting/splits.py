"""The splits: how text is cut into the pieces that no token crosses."""

from dataclasses import dataclass

import regex

from bpe_studio.errors import BpeError, check_choice


@dataclass(frozen=True)
class Split:
    """A pattern whose matches are pieces, as is the text between them."""

    pattern: str
    name: str | None = None
    dropped: str | None = None
    """A class that the pattern tests. Pieces that start with one of these are left out."""
    lowercase: bool = False
    """Whether A to Z are lowered first."""


_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
_UPPER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]"
_LOWER = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"

_ALTERNATIVES = {
    "qwen3.5": [
        _CONTRACTION,
        _LEAD + r"[\p{L}\p{M}]+",
        r"\p{N}",
        r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*",
        _SPACES,
    ],
    "qwen2": [_CONTRACTION, _LEAD + r"\p{L}+", r"\p{N}", r" ?[^\s\p{L}\p{N}]+[\r\n]*", _SPACES],
    "llama3": [
        _CONTRACTION,
        _LEAD + r"\p{L}+",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n]*",
        _SPACES,
    ],
    "gpt4o": [
        f"{_LEAD}{_UPPER}*{_LOWER}+{_CONTRACTION}?",
        f"{_LEAD}{_UPPER}+{_LOWER}*{_CONTRACTION}?",
        r"\p{N}{1,3}",
        r" ?[^\s\p{L}\p{N}]+[\r\n/]*",
        _SPACES,
    ],
    "gpt2": [r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"],
    "simple": [r" ?(?:'(?:[stmd]|re|ve|ll)|\p{Alphabetic}+|[0-9]+|[^\s\p{Alphabetic}0-9]+)|\s+"],
}

_PHRASE_LETTERS = r"(?:\p{L}\p{M}*(?: \p{L}\p{M}*)*)+"
_ALTERNATIVES["phrases"] = [
    _CONTRACTION,
    _LEAD + _PHRASE_LETTERS,
    r"\p{N}",
    r" ?[^\s\p{L}\p{N}]+[\r\n/]?",
    r"\s*[\r\n]|\s+(?!\S)|\s+",
]

SPLITS = {name: Split("|".join(parts), name) for name, parts in _ALTERNATIVES.items()}
"""The splits that users choose by name."""

PHRASES = SPLITS["phrases"]
PHRASE_WORDS = Split(PHRASES.pattern.replace(_PHRASE_LETTERS, r"\p{L}[\p{L}\p{M}]*"))
"""What the merges before the phrases are learned on."""

# `str.split` splits on U+001C to U+001F as well as on Unicode's White_Space.
WORDS = Split(r"[^\s\x1c-\x1f]+|[\s\x1c-\x1f]+", "words", dropped=r"[\s\x1c-\x1f]")
CLASSROOM_WORDS = Split(
    r"[a-z0-9']+|[^a-z0-9']+", "classroom-words", dropped=r"[^a-z0-9']", lowercase=True
)
EACH_DIGIT = Split(r"\p{N}|[^\p{N}]+", "each-digit")
DIGIT_RUNS = Split(r"\p{N}+|[^\p{N}]+", "digit-runs")
SPACE_RUNS = Split(" +[^ ]*|[^ ]+", "space-runs")
EACH_SPACE = Split(" [^ ]*|[^ ]+", "each-space")
_LETTER, _SIGN = (
    "[A-Za-zÀ-ÖØ-öø-ɏα-ωЁА-яёء-غف-يऄ-हा-ौぁ-ゖァ-ヺ一-龥가-힣]",
    r"[\t\n\r!-/:-@\[-`{-~‐-‧、。，]",
)
_SCRIPT_EDGE = f"(?<=[^ ]) |[0-9]|(?<=[0-9])|(?<={_LETTER}){_SIGN}|(?<={_SIGN}){_LETTER}"
SCRIPT_RUNS = Split(rf"[\s\S](?:(?!{_SCRIPT_EDGE})[\s\S])*", "script-runs")
"""`SPACE_RUNS`, cut again at the commonest places that SentencePiece's rule lets no token cross."""
UNSPLIT = Split(r"[\s\S]+", "unsplit")


def named_split(name: str) -> Split:
    check_choice("split", name, SPLITS)
    return SPLITS[name]


def pattern_split(pattern: str) -> Split:
    """The split for a user's or a file's expression: a named one if it is spelled the same."""
    if not isinstance(pattern, str):
        raise BpeError(f"pattern must be a str, not {type(pattern).__name__}")
    pattern = str(pattern)  # A subclass, such as NumPy's, could not be saved.
    for split in SPLITS.values():
        if split.pattern == pattern:
            return split
    try:
        pattern.encode()  # Nor could a lone surrogate.
        compiled = regex.compile(pattern)
    except (regex.error, ValueError) as error:
        position = getattr(error, "pos", None)
        place = "" if position is None else f", after {pattern[:position][-30:]!r}"
        raise BpeError(f"bad pattern: {error}{place}") from None
    except (RecursionError, OverflowError, MemoryError):
        raise BpeError("bad pattern: it is too large or too deeply nested") from None
    if compiled.flags & regex.REVERSE:
        raise BpeError("bad pattern: it must match forwards, so remove (?r)")
    if compiled.match(""):
        raise BpeError(f"the pattern {pattern!r} matches the empty string; use + in place of *")
    return Split(pattern)


def chosen_split(split: str | None, pattern: str | None) -> Split | None:
    """The split that the `split` and `pattern` options ask for, if either is given."""
    if split is not None and pattern is not None:
        raise BpeError("give either split or pattern, not both")
    if pattern is not None:
        return pattern_split(pattern)
    return None if split is None else named_split(split)
