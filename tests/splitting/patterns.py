"""Published patterns, and seeded random ones with texts for them."""

from bpe_studio.errors import BpeError
from bpe_studio.splitting.splits import pattern_split
from bpe_studio.splitting.steps import why_slow
from tests import oracle

CL100K = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+| ?[^\s\p{L}\p{N}]++[\r\n]*+"
    r"|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
)
NANOCHAT = (
    r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}+|\p{N}{1,2}| ?[^\s\p{L}\p{N}]++[\r\n]*"
    r"|\s*[\r\n]|\s+(?!\S)|\s+"
)
O200K = (
    r"[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]*[\p{Ll}\p{Lm}\p{Lo}\p{M}]+"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|[^\r\n\p{L}\p{N}]?[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]+[\p{Ll}\p{Lm}\p{Lo}\p{M}]*"
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)?"
    r"|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
DEEPSEEK = (
    r"\p{N}{1,3}",
    "[一-龥\u3040-ゟ゠-ヿ]+",
    r"""[!"#$%&'()*+,\-./:;<=>?@\[\\\]^_`{|}~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+"""
    r"| ?[\p{P}\p{S}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+",
)

UNSTABLE = [
    *"aeAs=<1. \néệẛÅ\u212b\u0301\u0302\u0307\u0323\u0338\u0344\u0345\u0f73\u0f71",
    *"\u1100\u1161\u11a8가각\u0915\u093c\u094d\u0958\u09c7\u09be\u0dd9\u0dcf\u0dca",
    *"ｶﾞ，１½ﬁ´\xa0\u3131\u314f\U0001d15e\U0002f800\u1df9",
]
"""Characters that compose, decompose or change places when they are normalized."""

_LETTERS = "aaabbbcAB  \n\n11_-éÉ猫ſ🦊"
_CHARACTERS = [
    *"aaabbc 1.é猫",
    *[r"\n", r"\s", r"\S", r"\w", r"\W", r"\d", r"\x61", r"\u00e9", r"\-"],
    *[r"\p{L}", r"\P{L}", r"\p{Lu}", r"\p{Han}", r"\pN", "(?i:a)", "(?i:[s-t])"],
    *[
        "[ab]",
        "[^a]",
        r"[^\s\d]",
        "[a-c]",
        r"[\s\S]",
        "[]a]",
        "[a-]",
        r"[\w-]",
        r"[^\W_]",
        "[à-ÿ1]",
    ],
]
_ANCHORS = ["^", "$", r"\b", r"\B", r"\A", r"\Z"]
_REPEATS = ["?", "*", "+", "+", "{2}", "{1,3}", "{0,2}", "{2,}", "{,2}"]


def random_text(draw, longest=24):
    letters = draw.sample(_LETTERS, draw.choice([2, 4, len(_LETTERS)]))
    return "".join(draw.choices(letters, k=draw.randint(0, longest)))


def _random_part(draw, depth):
    kind = draw.random()
    if kind < 0.05:
        return draw.choice(_ANCHORS)
    if kind < 0.12:
        bodies = ("".join(draw.choices(_CHARACTERS, k=draw.randint(1, 2))) for _ in range(2))
        return f"(?<{draw.choice('=!')}{'|'.join(list(bodies)[: draw.randint(1, 2)])})"
    if kind < 0.22 and depth:
        return f"(?{draw.choice('=!')}{_random_choice(draw, depth - 1)})"
    if kind < 0.45 and depth:
        opening = draw.choice(["(", "(?:", "(?:", "(?>", "(?>", "(?s:", "(?m:"])
        body = f"{opening}{_random_choice(draw, depth - 1)})"
    else:
        body = draw.choice(_CHARACTERS)
    if draw.random() < 0.5:
        return body
    return body + draw.choice(_REPEATS) + draw.choice(["", "", "?", "+"])


def _random_choice(draw, depth):
    return "|".join(
        "".join(_random_part(draw, depth) for _ in range(draw.randint(1, 3)))
        for _ in range(draw.randint(1, 3))
    )


def random_split(draw):
    """A random pattern among those that are accepted and compile."""
    while True:
        try:
            split = pattern_split(_random_choice(draw, draw.randint(0, 2)))
        except BpeError:
            continue
        if not why_slow(split):
            return split


def split_in_turn(text, patterns):
    """The pieces of a chain of patterns, by `regex`."""
    pieces = [text] if text else []
    for pattern in patterns:
        pieces = [part for piece in pieces for part in oracle.split(piece, pattern)]
    return pieces
