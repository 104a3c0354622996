"""Where the kernels' machine code is kept. Imports no Numba, so the window can ask at launch."""

import hashlib
import os
import sys
from importlib import metadata
from pathlib import Path

import platformdirs


def _cache_folder() -> Path:
    """A folder for these very kernels: Numba alone would miss an edit to a callee's file."""
    here = Path(__file__).parent
    build = (here, sys.version, metadata.version("numba"), os.environ.get("NUMBA_BOUNDSCHECK"))
    digest = hashlib.sha256(ascii(build).encode())
    if getattr(sys, "frozen", False):  # There, Numba drops its cache when the program changes.
        digest.update(ascii((sys.executable, Path(sys.executable).stat().st_mtime)).encode())
    for source in sorted(here.glob("*.py")):
        digest.update(source.read_bytes())
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("bpe-studio")
    return Path(root, f"kernels-{digest.hexdigest()[:16]}")


CACHE_FOLDER = _cache_folder()
