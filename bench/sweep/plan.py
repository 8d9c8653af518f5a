"""Which family, kernel set and thread count each numbered workload has."""

import numpy as np

import fasttf

# The function that draws each family, and its name in reports.
FAMILIES = {
    "output": "Output functions",
    "derivative": "Their derivatives",
    "transform": "Input transforms",
    "layer": "Layers",
    "layer_backward": "Layers, backward",
    "network": "Dense networks",
    "network_gradient": "Their gradients and Jacobians",
    "converted": "Converted models",
    "training": "Training",
    "cdist": "`cdist`",
    "pdist": "`pdist`",
    "neighbors": "Neighbours",
    "mixed_table": "Mixed tables",
}

# What keeps each peer to a kernel set's instructions. SSE4 is as low as they go.
_HOLDS = {
    "NPY_DISABLE_CPU_FEATURES": (
        "X86_V4 AVX512_ICL AVX512_SPR",
        "X86_V3 X86_V4 AVX512_ICL AVX512_SPR",
    ),
    "OPENBLAS_CORETYPE": ("Haswell", "Nehalem"),
    "ATEN_CPU_CAPABILITY": ("avx2", "default"),
    "MKL_ENABLE_INSTRUCTIONS": ("AVX2", "SSE4_2"),
    "ONEDNN_MAX_CPU_ISA": ("AVX2", "SSE41"),
    "XLA_FLAGS": ("--xla_cpu_max_isa=AVX2", "--xla_cpu_max_isa=SSE4_2"),
    "FAISS_SIMD_LEVEL": ("AVX2", "NONE"),
}


def family_of(number):
    return list(FAMILIES)[number % len(FAMILIES)]


def kernel_sets():
    """This CPU's, the best first."""
    names = ["avx512", "avx2", "baseline"]
    return names[names.index(fasttf.build_info()["isa"]) :]


def setting_of(seed, number):
    """Half of the workloads have the best kernel set, and a third have two threads."""
    rng, sets = np.random.default_rng([seed, number, 1]), kernel_sets()
    return sets[min(rng.choice(3, p=[0.5, 0.35, 0.15]), len(sets) - 1)], 1 + (rng.random() < 1 / 3)


def environment_for(isa):
    if isa == kernel_sets()[0]:
        return {}
    return {"FASTTF_ISA": isa} | {
        name: values[isa == "baseline"] for name, values in _HOLDS.items()
    }
