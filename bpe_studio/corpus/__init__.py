"""Paths to documents.

`open_corpus` lists the files, `Corpus.parts` divides them into independent work, and `Part.read`
yields their documents as UTF-8 in blocks, through one reader per format.
"""

from bpe_studio.corpus.blocks import Block
from bpe_studio.corpus.corpus import Corpus, open_corpus
from bpe_studio.corpus.decoding import decode_whole
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.previews import Preview, preview

__all__ = [
    "Block",
    "Corpus",
    "Part",
    "Preview",
    "decode_whole",
    "open_corpus",
    "preview",
]
