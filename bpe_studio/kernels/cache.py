"""Keeping the kernels' machine code between runs.

Numba's own cache misses an edit to a callee's file, stops the program when a file is damaged or
the disk is full, and will not read a folder that it cannot write. This one takes its place.
"""

import hashlib
import os
import pickle
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

being_filled = threading.Event()
"""Set while another process compiles all kernels, so that a missing one is worth waiting for."""

_CHECKSUM_BYTES = hashlib.sha256().digest_size


@cache
def cache_folder() -> Path:
    """A folder for these very kernels, as this Python and Numba compile them for this processor."""
    from importlib.metadata import version

    from llvmlite import binding

    build = [sys.version, version("numba"), os.environ.get("NUMBA_BOUNDSCHECK")]
    build += [binding.get_process_triple(), binding.get_host_cpu_name()]
    with suppress(RuntimeError):  # LLVM cannot list the features of every processor.
        build.append(binding.get_host_cpu_features().flatten())
    if getattr(sys, "frozen", False):  # A frozen app has no source files to go by.
        build.append(str(Path(sys.executable).stat().st_mtime))
    sources = [source.read_bytes() for source in sorted(Path(__file__).parent.glob("*.py"))]
    root = os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_dir("bpe-studio")
    return Path(root, f"kernels-{_short_hash(ascii(build).encode(), *sources)}")


def _short_hash(*parts: bytes) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()[:16]


class KernelCache:
    """One file for each signature of a kernel: a checksum, then Numba's pickle of the code.

    Numba's dispatcher calls the two methods. A file that is missing, damaged or half written by
    another process fails its checksum, so the kernel is compiled again.
    """

    def __init__(self, function: Callable[..., Any], numba: Any) -> None:
        self._function, self._numba = function, numba
        self.cache_path = cache_folder()

    def load_overload(self, signature: Any, context: Any) -> Any:
        file = self._file(signature, context)
        while being_filled.is_set() and not file.exists():
            time.sleep(0.05)
        try:
            stored = file.read_bytes()
        except OSError:
            return None
        checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(code).digest() != checksum:
            return None
        # Setting up Numba's code generators takes 0.2 s. Only code that uses its runtime needs it.
        if b"NRT_" in code:
            context.refresh()
        return self._numba.core.compiler.CompileResult._rebuild(context, *pickle.loads(code))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # The code holds addresses of this process.
            return
        code = self._numba.core.serialize.dumps(compiled._reduce())
        with suppress(OSError):  # The next run will have to compile too.
            self.cache_path.mkdir(parents=True, exist_ok=True)
            file = self._file(signature, compiled.target_context)
            file.write_bytes(hashlib.sha256(code).digest() + code)

    def _file(self, signature: Any, context: Any) -> Path:
        key = ascii((self._function.__module__, signature, context.codegen().magic_tuple()))
        return self.cache_path / f"{self._function.__name__}-{_short_hash(key.encode())}.nbc"
