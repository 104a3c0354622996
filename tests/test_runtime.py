"""Numba's late import, and the cache of compiled kernels."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from bpe_studio.kernels import cache

IMPORT_EVERYTHING = """
import importlib, pkgutil, sys, bpe_studio
for module in pkgutil.walk_packages(bpe_studio.__path__, "bpe_studio."):
    if module.name != "bpe_studio.kernels.compiling":
        importlib.import_module(module.name)
print("bpe_studio.kernels.merge" in sys.modules, {"numba", "llvmlite"} & set(sys.modules))
"""

# Eight threads make the first call at once. It prints their results, and whether it compiled.
CALL_A_KERNEL = """
from concurrent.futures import ThreadPoolExecutor
from bpe_studio.kernels.intrinsics import count_bits
from bpe_studio.kernels.runtime import inline, kernel

@inline
def doubled(number):
    return 2 * number

@kernel
def twice_the_bits(number):
    return doubled(count_bits(number))

print(*set(ThreadPoolExecutor(8).map(twice_the_bits, [7] * 8)), end=" ")
print("compiled" if twice_the_bits.built.stats.cache_misses else "loaded")
"""


@pytest.fixture
def call(tmp_path):
    def call(folder=tmp_path, before="", **variables):
        variables = os.environ | {"NUMBA_CACHE_DIR": str(folder)} | variables
        command = [sys.executable, "-c", before + CALL_A_KERNEL]
        return subprocess.check_output(command, env=variables, text=True).strip()

    return call


def test_only_the_module_that_compiles_imports_numba():
    assert subprocess.check_output([sys.executable, "-c", IMPORT_EVERYTHING]).split() == [
        b"True",
        b"set()",
    ]


def test_a_damaged_file_is_compiled_again(call, tmp_path):
    assert call() == "6 compiled"
    [file] = tmp_path.glob("*/*.nbc")
    whole = file.read_bytes()
    for damaged in b"", whole[: len(whole) // 2], whole[:999] + bytes(99) + whole[1098:]:
        file.write_bytes(damaged)
        assert call() == "6 compiled"
    assert call() == "6 loaded"


def test_a_cache_that_cannot_be_made(call, tmp_path):
    (tmp_path / "file").touch()
    assert call(tmp_path / "file") == "6 compiled"


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files")
def test_a_disk_that_takes_no_more(call):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    full += "import sys; sys.dont_write_bytecode = True"
    assert [call(before=full), call(), call(before=full)] == ["6 compiled"] * 2 + ["6 loaded"]


def test_code_for_another_processor_is_kept_apart(call, monkeypatch):
    assert [call(), call(NUMBA_CPU_NAME="generic"), call()] == ["6 compiled"] * 2 + ["6 loaded"]
    here = cache.cache_folder()
    monkeypatch.setattr("llvmlite.binding.get_host_cpu_name", lambda: "another")
    assert cache.cache_folder.__wrapped__() != here


def test_a_kernel_that_another_process_will_compile_is_waited_for(call):
    waiting = "from bpe_studio.kernels.cache import being_filled; being_filled.set()"
    with ThreadPoolExecutor(1) as pool:
        waiter = pool.submit(call, before=waiting)
        assert wait([waiter], timeout=3).not_done
        assert call() == "6 compiled"
        assert waiter.result() == "6 loaded"
