"""The sizes past which input is refused, and the guard on free memory."""

import psutil

from bpe_studio.errors import BpeError

MIB = 1 << 20

PIECE_BYTES = 256 * MIB
RECORD_BYTES = 256 * MIB
DISTINCT_PIECE_BYTES = 2_000_000_000
VOCABULARY_SIZE = 1_000_000
HIGHEST_ID = 4_000_000
TOKEN_TEXT_BYTES = 64 * MIB
MODEL_FILE_BYTES = 1024 * MIB
INSPECTOR_CHARACTERS = 10_000_000
HIGHEST_COUNT = 2**63 - 1
