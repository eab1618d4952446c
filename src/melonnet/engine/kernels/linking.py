"""A quicker compiler, which assembles each kernel once and links it by name, as C's does.

Plain Numba optimises and assembles a function, and then again within each caller, and within each
of theirs. That makes the first run several times as long. All of our overrides of Numba's private
interfaces are in this module, and `compiling` does without it where it is untested or fails.
"""

import gc
from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any

from llvmlite import binding
from numba import njit, types
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

# These serve what kernels don't have: closures, exceptions, literals to unroll, array expressions,
# references to count. Even with nothing to do, each takes a millisecond or more for each kernel.
_UNUSED_PASSES = {
    "with_lifting", "inline_closure_likes", "make_function_op_code_to_jit_function",
    "inline_inlinables", "inline_overloads", "Rewrite dynamic raises", "find_literally",
    "literal_unroll", "LiteralPropagation", "rewrite_semantic_constants", "nopython_rewrites",
    "nopython_supported_feature_validation", "ir_legalization", "annotate_types",
    "dump_parfor_diagnostics",
}  # fmt: skip


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "kernel")
        self.enable_object_caching()

    def add_ir_module(self, module: Any) -> None:
        for function in (each for each in module.functions if not each.is_declaration):
            # On Intel, LLVM would otherwise fill only half of each AVX-512 register.
            set.add(function.attributes, '"prefer-vector-width"="512"')
            if function.name.startswith("_ZN7cpython"):  # it is long, and only unpacks arguments
                set.update(function.attributes, ["optnone", "noinline"])
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        options = binding.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization, options.loop_unrolling = True, False
        options.loop_interleaving = False
        passes = binding.create_pass_builder(self._codegen._tm, options)
        passes.getModulePassManager().run(self._final_module, passes)

    def callees(self) -> list["_LinkedLibrary"]:
        """Return the libraries that this one calls, each after those that it calls itself."""
        found: list[_LinkedLibrary] = []
        for library in dict.fromkeys(self._linking_libraries):
            if isinstance(library, _Library):
                found += library.callees()
            if isinstance(library, _LinkedLibrary):
                found.append(library)
        return list(dict.fromkeys(found))


class _LinkedLibrary(_Library):
    """Machine code that callers reach by its name."""

    def _get_module_for_linking(self) -> Any:
        return binding.parse_assembly("")


class _InlinedLibrary(_Library):
    """Unoptimised LLVM code, of which each caller takes a copy."""

    codegen = SimpleNamespace(set_env=lambda *_: None)  # only Python objects need an environment

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _EntryCompiler(Compiler):  # type: ignore[misc]
    library = _Library

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen())
        (pipeline,) = super().define_pipelines()
        pipeline.passes = [each for each in pipeline.passes if each[0].name() not in _UNUSED_PASSES]
        pipeline.finalize()
        return [pipeline]

    def compile_extra(self, function: Any) -> Any:
        collects = gc.isenabled()
        gc.disable()  # compiling makes millions of objects, and searching them takes a tenth of it
        try:
            return super().compile_extra(function)
        finally:
            if collects:
                if not gc.get_freeze_count():  # move them to the oldest generation
                    gc.freeze()
                    gc.unfreeze()
                gc.enable()


class _KernelCompiler(_EntryCompiler):
    library = _LinkedLibrary


class _InlineCompiler(_EntryCompiler):
    library = _InlinedLibrary


class _CacheWithCallees(CompileResultCacheImpl):  # type: ignore[misc]
    """Saves an entry with all the kernels that it calls, so that no file depends on another."""

    def reduce(self, compiled: Any) -> Any:
        callees = [each.serialize_using_object_code() for each in compiled.library.callees()]
        return callees, super().reduce(compiled)

    def rebuild(self, context: Any, saved: Any) -> Any:
        callees, entry = saved
        for callee in callees:
            _load(context.codegen(), callee)
        return super().rebuild(context, entry)


@cache
def _load(codegen: Any, saved: Any) -> Any:
    return codegen.unserialize_library(saved)


class _EntryCache(FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheWithCallees

    def load_overload(self, signature: object, context: object) -> object:
        # The public method first imports all of the compiler, which takes 0.2 s.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


def kernel(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Return the dispatcher of a function that only compiled code calls."""
    compiler = _InlineCompiler if options["forceinline"] else _KernelCompiler
    dispatcher = njit(function, pipeline_class=compiler, **options)
    # Plain Numba compiles a function again for each constant that a caller passes.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda args, kws: template([*map(types.unliteral, args)], kws)
    return dispatcher


def entry(function: Callable[..., Any], cache: bool, options: dict[str, Any]) -> Any:
    """Return the dispatcher of a function that Python calls."""
    dispatcher = njit(function, pipeline_class=_EntryCompiler, **options)
    if cache:
        dispatcher._cache = _EntryCache(function)
    return dispatcher
