"""The closest point of a triangle (a, b, c) to a point p, all given relative to a."""

import torch
from torch import Tensor

from handlab.ops import vectors
from handlab.ops.vectors import Vector


def offset_from_point(ap: Vector, ab: Vector, ac: Vector, weight_b: Tensor, weight_c: Tensor) -> Vector:
    """From the triangle's point with these barycentric weights to p."""
    return vectors.add_scaled(vectors.add_scaled(ap, ab, -weight_b), ac, -weight_c)


def closest_point(ap: Vector, ab: Vector, ac: Vector) -> tuple[Tensor, Tensor]:
    """Barycentric weights of b and c at the closest point. The arguments broadcast."""
    bb, bc, cc = vectors.dot(ab, ab), vectors.dot(ab, ac), vectors.dot(ac, ac)
    pb, pc = vectors.dot(ap, ab), vectors.dot(ap, ac)

    def ratio(numerator: Tensor, denominator: Tensor) -> Tensor:
        return (numerator / denominator).nan_to_num_(0).clamp_(0, 1)

    determinant = bb * cc - bc * bc
    inner_b = ratio(cc * pb - bc * pc, determinant)
    inner_c = ratio(bb * pc - bc * pb, determinant).minimum(1 - inner_b)
    along_bc = ratio(pc - pb + bb - bc, bb - 2 * bc + cc)
    zero = torch.zeros_like(pb)
    # Every candidate lies on the triangle, so a flat one cannot yield a distance that is too small.
    best_b, best_c = inner_b, inner_c
    for b, c in ((ratio(pb, bb), zero), (zero, ratio(pc, cc)), (1 - along_bc, along_bc)):
        step_b, step_c, sum_b, sum_c = b - best_b, c - best_c, b + best_b, c + best_c
        gain = step_b * (sum_b * bb + sum_c * bc - 2 * pb) + step_c * (sum_b * bc + sum_c * cc - 2 * pc)
        closer = (gain < 0).to(pb.dtype)
        best_b, best_c = best_b.addcmul(step_b, closer), best_c.addcmul(step_c, closer)
    return best_b, best_c
