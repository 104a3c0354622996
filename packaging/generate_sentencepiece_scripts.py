"""Writes resources/sentencepiece-scripts.json. Run it with sentencepiece 0.2.3.

SentencePiece's table of scripts is older than any Python's, and is not exposed. So this trains it
on pairs of characters, and sees which merge. The numbers are those of `kernels/eligibility.py`.
"""

import io
import itertools
import json
import sys
from pathlib import Path

import regex
import sentencepiece

NEVER, ANY, COMMON = -2, 0, 1


def merging(pairs: list[str]) -> set[str]:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(pair + "0" for pair in pairs),  # A last newline would be stripped.
        model_writer=model,
        model_type="bpe",
        vocab_size=3 * len(pairs) + 10,
        hard_vocab_limit=False,
        character_coverage=1,
        add_dummy_prefix=False,
        split_digits=True,
        normalization_rule_name="identity",
        minloglevel=2,
    )
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue())
    return set(pairs).intersection(processor.id_to_piece(list(range(len(processor)))))


def partners(first: str, characters: list[str]) -> set[str]:
    return {pair[1] for pair in merging([first + each for each in characters])}


def main() -> None:
    everything = "".join(map(chr, range(sys.maxunicode + 1)))
    characters = regex.findall(r"[^\p{Cn}\p{Cs}\p{Co} ▁]", everything)
    common, latin = partners(".", characters), partners("a", characters)
    scripts = dict.fromkeys(common, COMMON) | dict.fromkeys(common & latin, ANY)
    others = [each for each in characters if each not in common]
    doubled = merging([each * 2 for each in others])
    scripts |= {each: NEVER for each in others if each * 2 not in doubled}
    for number in itertools.count(COMMON + 1):
        if not (others := [each for each in others if each not in scripts]):
            break
        # Han and Hangul go first, since most characters are theirs.
        first = next((each for each in "一가" if each not in scripts), others[0])
        scripts |= dict.fromkeys(partners(first, others), number)
    runs = itertools.groupby(everything, lambda each: scripts.get(each, COMMON))
    starts, numbers = zip(*((ord(next(run)), number) for number, run in runs), strict=True)
    path = Path(__file__).parent.parent / "resources" / "sentencepiece-scripts.json"
    text = json.dumps({"starts": starts, "scripts": numbers}, separators=(",", ":"))
    path.write_text(text + "\n", "utf-8")


if __name__ == "__main__":
    main()
