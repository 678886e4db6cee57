"""The processor that the benchmarks run on, and how to hold it to AVX2."""

import platform

import numpy as np
from llvmlite import binding

from denoise_lib.core.errors import UnavailableError
from denoise_lib.core.lanes import FEATURES
from denoise_lib.pipeline.pool import thread_count

VECTOR_SETS = {"+avx512f": "AVX-512", "+avx2": "AVX2", "+neon": "Neon"}


def processor() -> str:
    """Its design, by LLVM's name for it, and the widest vectors that the kernels use."""
    vectors = next((name for flag, name in VECTOR_SETS.items() if flag in FEATURES), "no AVX2")
    design = f"{binding.get_host_cpu_name()} ({platform.machine()})"
    return f"Processor: {design}, {thread_count(None)} cores, {vectors}."


def avx2_environment() -> dict[str, str]:
    """The variables under which numba, NumPy, OpenBLAS and OpenCV use nothing wider than AVX2."""
    if not binding.get_host_cpu_features().get("avx2"):
        raise UnavailableError("This processor has no AVX2. Leave out --avx2.")
    found = np.show_config(mode="dicts")["SIMD Extensions"].get("found", ())
    return {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "+avx2,+fma",
        "NPY_DISABLE_CPU_FEATURES": " ".join(s for s in found if "512" in s or s == "X86_V4"),
        "OPENBLAS_CORETYPE": "Haswell",
        "OPENCV_CPU_DISABLE": "AVX512-SKX" * ("AVX512F" in found or "X86_V4" in found),
    }
