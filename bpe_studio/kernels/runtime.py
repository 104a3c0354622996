"""The decorators that make kernels.

Importing Numba takes a fifth of a second, which neither `--help` nor the window should wait for.
So the decorators here give stand-ins, and Numba is imported when the first of them is called.
"""

import threading
from collections.abc import Callable
from functools import partial, update_wrapper
from importlib import import_module
from types import ModuleType
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])

_LOADING = threading.RLock()


class _LazyModule:
    def __init__(self, name: str) -> None:
        self._name = name

    def __getattr__(self, attribute: str) -> Any:
        if attribute.startswith("_"):  # Tools such as doctest probe every global for these.
            raise AttributeError(attribute)
        return getattr(import_module(self._name), attribute)


numba, types, cgutils, ir = map(
    _LazyModule, ["numba", "numba.types", "numba.core.cgutils", "llvmlite.ir"]
)


class StandIn:
    """Takes the place of what `build` makes of a function, in Python and inside other kernels."""

    def __init__(self, function: Callable[..., Any], build: Callable[..., Any]) -> None:
        update_wrapper(self, function)
        self._build = partial(build, function)
        self.built: Any = None

    def __call__(self, *arguments: Any, **named: Any) -> Any:
        return (self.built or self.load())(*arguments, **named)

    def load(self) -> Any:
        with _LOADING:
            if self.built is None:
                self.built = self._build()
        return self.built

    @property
    def _numba_type_(self) -> Any:
        """Numba asks for this when it compiles a function that names the stand-in."""
        built, context = self.load(), numba.core.registry.cpu_target.typing_context
        context.refresh()  # An intrinsic that was made just now is unknown until then.
        return built if isinstance(built, types.Type) else context.resolve_value_type(built)


def _compiling() -> ModuleType:
    from bpe_studio.kernels import compiling

    return compiling


def kernel(function: _Function) -> _Function:
    """Compiles, on first use, a function that Python calls."""
    return cast(_Function, StandIn(function, lambda each: _compiling().new_kernel(each)))


def routine(function: _Function, *, inlined: bool = False) -> _Function:
    """Compiles a function that only kernels call."""
    return cast(_Function, StandIn(function, lambda each: _compiling().new_routine(each, inlined)))


def inline(function: _Function) -> _Function:
    """Like `routine`, for one that is called in an inner loop."""
    return routine(function, inlined=True)


def intrinsic(definition: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's `intrinsic`: the definition gives a signature, and a function that writes LLVM IR."""
    return StandIn(definition, lambda function: numba.extending.intrinsic(function))
