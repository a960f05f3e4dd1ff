"""Builds each Triton kernel for the named GPUs, with the arguments that its own launcher gives it."""

import re
import sys
from itertools import product

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import JITFunction, mangle_type

from handlab.ops import nearest_faces_triton, visible_faces_triton


def build_in_place_of_running(kernel, *arguments, grid, warmup, **options):
    named = list(zip(kernel.params, arguments, strict=True))
    # Triton also takes an integer that is 1 for a constant.
    constants = {p.name: value for p, value in named if p.is_constexpr or (isinstance(value, int) and value == 1)}
    signature = {p.name: "constexpr" if p.name in constants else mangle_type(value) for p, value in named}
    source = ASTSource(kernel, signature, constants)
    built = triton.compile(source, GPUTarget("cuda", int(capability), 32), options)
    assert built.asm["cubin"]
    assert options.get("enable_fp_fusion", True) or "fma.rn" not in built.asm["ptx"]
    print(re.search(r"\.target (\w+)", built.asm["ptx"])[1])


JITFunction.run = build_in_place_of_running
for capability, size in product(sys.argv[1:], [6, 1]):  # noqa: B007
    vertices, faces, intrinsics = torch.ones(2, 5, 3), torch.zeros(size, 3, dtype=torch.int64), torch.ones(2, 4)
    face_map, depth = visible_faces_triton.cast_rays(vertices, faces, intrinsics, (size, size))
    visible_faces_triton.depth_gradient(depth, face_map, vertices, faces, intrinsics)
    parts = faces.new_zeros(2, 5), torch.ones(size, size, dtype=torch.bool)
    nearest_faces_triton.search(vertices, vertices, faces, *parts)
