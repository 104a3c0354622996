"""Paths to documents.

`open_corpus` lists the files, `Corpus.parts` divides them into independent work, and `Part.read`
yields their documents as UTF-8 in blocks, through one reader per format.
"""

from bpe_studio.corpus.blocks import Block, Tally
from bpe_studio.corpus.corpus import Corpus, open_as_text, open_corpus
from bpe_studio.corpus.decoding import decode_stream
from bpe_studio.corpus.files import refuse_lfs_pointer
from bpe_studio.corpus.parts import Part
from bpe_studio.corpus.previews import Preview, preview
from bpe_studio.corpus.survey import Candidate

__all__ = [
    "Block",
    "Candidate",
    "Corpus",
    "Part",
    "Preview",
    "Tally",
    "decode_stream",
    "open_as_text",
    "open_corpus",
    "preview",
    "refuse_lfs_pointer",
]
