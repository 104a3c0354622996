"""Telling translations from other text of the same size, on made-up sentences."""

import random
import textwrap

import pytest

from bpe_studio import BpeError, Source
from bpe_studio.corpus import open_corpus
from bpe_studio.parallel_texts import check_parallel

LATIN, ARABIC = "abcdefghijklmnop", "ابتثجحخدذرزسشصضط"
ARABIC_DIGITS = str.maketrans("0123456789", "٠١٢٣٤٥٦٧٨٩")


def sentences(content, letters, count=300, *, numbers=False):
    """The content decides each sentence's number, and its length to within a quarter."""
    meaning, wording = random.Random(content), random.Random(letters)
    for _ in range(count):
        length, number = meaning.lognormvariate(2.8, 0.5), meaning.randrange(10, 3000)
        words = range(1 + int(length * wording.uniform(0.75, 1.25)))
        text = " ".join("".join(wording.choices(letters, k=5)) for _ in words)
        text += f" {number}" * numbers
        yield text.translate(ARABIC_DIGITS) if letters == ARABIC else text


def check(*texts):
    check_parallel({text[:9]: open_corpus(Source(text=text)) for text in texts})


def wrapped_paragraphs(texts):
    return "\r\n\r\n".join(textwrap.fill(text, 60) for text in texts)


def wrapped_as_one(texts):
    return textwrap.fill(" ".join(texts), 60)


@pytest.mark.parametrize(
    ("laid_out", "options", "evidence"),
    [
        ("\n".join, {}, "long lines"),
        ("\n".join, {"count": 40}, "long lines"),
        (wrapped_paragraphs, {}, "long paragraphs"),
        (wrapped_as_one, {"numbers": True}, "numbers differ"),
    ],
)
def test_other_content_of_the_same_size_is_refused(laid_out, options, evidence):
    latin = laid_out(sentences(1, LATIN, **options))
    check(latin, laid_out(sentences(1, ARABIC, **options)))
    with pytest.raises(BpeError, match=f"cannot say the same: .*{evidence}"):
        check(latin, laid_out(sentences(2, ARABIC, **options)))


def test_a_translation_may_lack_lines_be_wrapped_or_be_in_another_order():
    latin, arabic = ([*sentences(1, letters)] for letters in (LATIN, ARABIC))
    check("\n".join(latin), "\n".join(line for n, line in enumerate(arabic) if n % 70))
    check("\n".join(latin), wrapped_as_one(arabic))
    check(wrapped_as_one(latin), wrapped_as_one(arabic))
    latin, arabic = ([*sentences(1, letters, numbers=True)] for letters in (LATIN, ARABIC))
    check("\n".join(latin), "\n".join(sorted(arabic)))
