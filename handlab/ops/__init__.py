"""Kernels, each beside a plain reference: the visible face, the nearest face and deformable convolution."""
