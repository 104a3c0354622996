"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from bpe_studio.kernels.cache import CACHE_FOLDER

_Function = TypeVar("_Function", bound=Callable[..., Any])

# Without Numba's runtime there is no reference counting, which is costly in inner loops.
_OPTIONS = {"nogil": True, "_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def _dispatcher(function: Callable[..., Any], **options: bool) -> Any:
    dispatcher = numba.njit(**_OPTIONS, **options)(function)
    # Numba would compile it anew for each constant that another kernel calls it with.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(
        tuple(map(numba.types.unliteral, given)), named
    )
    return dispatcher


def kernel(function: _Function) -> _Function:
    """Compiles, on first use, a function that Python calls."""
    dispatcher = _dispatcher(function)
    # The setting is the whole process's, and is read only while caching is being enabled.
    others_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(CACHE_FOLDER)
    try:
        dispatcher.enable_caching()
    except RuntimeError:
        pass  # No folder can be written, so every process compiles for itself.
    finally:
        numba.config.CACHE_DIR = others_folder
    return cast(_Function, dispatcher)


def for_types_of(function: _Function, *examples: object) -> _Function:
    """The kernel without Numba's look at its arguments, which takes longer than a short text does.

    Nothing then checks that later arguments have the examples' types.
    """
    dispatcher: Any = function
    return cast(_Function, dispatcher.compile(tuple(map(numba.typeof, examples))))


def routine(function: _Function, *, inlined: bool = False) -> _Function:
    """Compiles a function that only kernels call."""
    return cast(_Function, _dispatcher(function, no_cpython_wrapper=True, forceinline=inlined))


def inline(function: _Function) -> _Function:
    """Like `routine`, for one that is called in an inner loop."""
    return routine(function, inlined=True)
