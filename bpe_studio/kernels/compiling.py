"""Compiling with Numba, so that LLVM works on each kernel once.

Left to itself, Numba optimizes every function and makes machine code of it, and then does both
again inside each caller. Here a routine stays LLVM's plain IR until a kernel links it in.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite.binding import Linkage
from numba.core import codegen, compiler
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate

from bpe_studio.kernels.cache import KernelCache

# Without Numba's runtime there is no reference counting, which is costly in inner loops.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_functions(self, module: Any) -> None:
        """Optimizing each function by itself first took 2 s, and gained nothing."""
        module.data_layout = self._codegen._data_layout


class _RoutineLibrary(_Library):
    def add_ir_module(self, module: Any) -> None:
        # One huge function would compile more slowly, and run more slowly too.
        for function in module.functions:
            if not function.is_declaration and "alwaysinline" not in function.attributes:
                function.attributes.add("noinline")
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _KernelLibrary(_Library):
    def _optimize_final_module(self) -> None:
        # Once a routine is private, LLVM drops the many arguments that it never reads.
        for function in self._final_module.functions:
            if function.linkage == Linkage.linkonce_odr:
                function.linkage = Linkage.internal
        super()._optimize_final_module()


class _KernelCompiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _KernelLibrary(self.state.targetctx.codegen(), function.__name__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def _without_constants(kinds: Any) -> tuple[Any, ...]:
    """Numba would compile a function anew for each constant that it is called with."""
    return tuple(map(numba.types.unliteral, kinds))


def new_kernel(function: Callable[..., Any]) -> Any:
    dispatcher = numba.njit(nogil=True, pipeline_class=_KernelCompiler, **_OPTIONS)(function)
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template(_without_constants(given), named)
    dispatcher._cache = KernelCache(function, numba)
    return dispatcher


def new_routine(function: Callable[..., Any], inlined: bool) -> Any:
    """Returns the routine's type, by which Numba compiles calls to it."""
    typing, target = cpu_target.typing_context, cpu_target.target_context

    @cache
    def compiled(kinds: tuple[Any, ...]) -> Any:
        options = _OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "forceinline": inlined}
        flags = cpu_target.options.parse_as_flags(compiler.Flags(), options)
        flags.no_compile = True
        library = _RoutineLibrary(target.codegen(), function.__name__)
        result = compiler.compile_extra(typing, target, function, kinds, None, flags, {}, library)
        target.insert_user_function(function, result.fndesc, [library])
        return result.signature

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)

        def generic(self, given: Any, named: Any) -> Any:
            return compiled(_without_constants(given))

    return numba.types.Function(Template)
