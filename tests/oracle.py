"""BPE written the slow, obvious way, for the engine to be held to. It shares no code with it."""

import codecs
from collections import Counter
from itertools import pairwise

import regex

MARKER = object()
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_HIDDEN = [byte for byte in range(256) if byte not in _VISIBLE]
BYTE_MAP = {b: chr(b) for b in _VISIBLE} | {b: chr(256 + n) for n, b in enumerate(_HIDDEN)}


def split(text, pattern):
    """The matches, and the text between them."""
    cuts = {0, len(text)} | {end for match in regex.finditer(pattern, text) for end in match.span()}
    return [text[start:end] for start, end in pairwise(sorted(cuts))]


def pieces(text, recipe, pattern=None):
    if recipe == "byte-level":
        return split(text, pattern)
    if recipe == "classroom":
        return regex.findall("[a-z0-9']+", regex.sub("[A-Z]", lambda m: m[0].lower(), text))
    return text.split()


def spell(piece, recipe):
    """A token is a tuple of units: bytes or characters, and the marker."""
    units = piece if recipe in ("characters", "classroom") else piece.encode()
    return [(unit,) for unit in units] + ([] if recipe == "byte-level" else [(MARKER,)])


def name(token, recipe):
    if recipe == "byte-level":
        return "".join(BYTE_MAP[byte] for byte in token)
    if recipe == "end-of-word":
        numbers = ["256" if unit is MARKER else str(unit) for unit in token]
        return "</w>" if token == (MARKER,) else " ".join(numbers)
    marker = "_" if recipe == "classroom" else "</w>"
    return "".join(marker if unit is MARKER else unit for unit in token)


def byte_length(token):
    return sum(len(u.encode()) if isinstance(u, str) else u is not MARKER for u in token)


def replace(word, pair):
    result, index = [], 0
    while index < len(word):
        merges = tuple(word[index : index + 2]) == pair
        result.append(pair[0] + pair[1] if merges else word[index])
        index += 1 + merges
    return result


def keeps_characters(token):
    """Whether the bytes are valid UTF-8, or the start of one character."""
    data = bytes(ord(" ") if unit is MARKER else unit for unit in token)
    decoder = codecs.getincrementaldecoder("utf-8")()
    try:
        text = decoder.decode(data)
    except UnicodeDecodeError:
        return False
    return text in ("", data.decode(errors="replace"))


def train(
    counts,
    recipe,
    *,
    merges,
    ties,
    min_count,
    max_token_length=None,
    whole_characters=False,
    real=None,
    base=(),
):
    """Returns the merged pairs, their counts, the tokens each saved, and why it stopped.

    `base` has merges to go on from.
    With shares, `real` is the pieces' unweighted counts, and a list that takes the merges'.
    """
    real_counts, learned_real_counts = real or (counts, [])
    words = [(spell(piece, recipe), count) for piece, count in counts.items()]
    starting = {token for word, _ in words for token in word}
    if recipe == "end-of-word":
        order = sorted(starting, key=lambda token: 256 if token[0] is MARKER else token[0])
    else:
        order = sorted(starting, key=lambda token: name(token, recipe))
    for pair in base:
        words = [(replace(word, pair), count) for word, count in words]
        order.append(pair[0] + pair[1])
    learned, learned_counts, saved = [], [], []
    while len(learned) < merges:
        pairs, real_pairs = Counter(), Counter()
        for (word, count), piece in zip(words, counts, strict=True):
            for pair in pairwise(word):
                if whole_characters and not keeps_characters(pair[0] + pair[1]):
                    continue
                if max_token_length is None or byte_length(pair[0] + pair[1]) <= max_token_length:
                    pairs[pair] += count
                    real_pairs[pair] += real_counts[piece]
        if not pairs:
            return learned, learned_counts, saved, "no-pairs"
        pairs = {pair: count for pair, count in pairs.items() if real_pairs[pair] >= min_count}
        if not pairs:
            return learned, learned_counts, saved, "min-count"
        most = max(pairs.values())
        tied = sorted(
            (pair for pair in pairs if pairs[pair] == most), key=lambda p: [*map(order.index, p)]
        )
        if ties == "shortest":
            tied.sort(key=lambda pair: (len(joined := name(pair[0] + pair[1], recipe)), joined))
        elif ties != "oldest":
            choose = min if ties == "first-name" else max
            tied = [choose(tied, key=lambda pair: [name(token, recipe) for token in pair])]
        before = sum(len(word) * count for word, count in words)
        words = [(replace(word, tied[0]), count) for word, count in words]
        learned.append(tied[0])
        learned_counts.append(most)
        learned_real_counts.append(real_pairs[tied[0]])
        saved.append(before - sum(len(word) * count for word, count in words))
        order.append(tied[0][0] + tied[0][1])
    return learned, learned_counts, saved, "size"


def encode(piece, recipe, merges):
    word = spell(piece, recipe)
    for pair in merges:
        word = replace(word, pair)
    return word


def longest_match(data, tokens):
    """`tokens` maps bytes to IDs."""
    ids = []
    while data:
        token = max((token for token in tokens if data.startswith(token)), key=len)
        ids.append(tokens[token])
        data = data[len(token) :]
    return ids
