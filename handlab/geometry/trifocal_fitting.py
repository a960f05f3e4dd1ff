"""The trifocal tensor from points, with no knowledge of the cameras."""

import math

import torch
from torch import Tensor

from handlab.errors import DegenerateError
from handlab.geometry.rng import Rng
from handlab.geometry.trifocal import epipoles, homogeneous, null_vector, transfer_errors, unit_tensor

FEWEST_TRIPLES = 7
_VALID_RANK = 15  # of the tensors that have given epipoles
_DRAWS, _JUDGES, _REFITS = 1000, 500, 4
_DEGENERATE = 1e-7  # the second smallest singular value, over the largest


def trifocal_from_points(triples: Tensor) -> Tensor:
    """The valid tensor with the least algebraic error on (..., N, 3, 2) triples, after normalising each view."""
    _check(triples)
    tensor, is_unique = _fit(triples.double())
    if not is_unique.all():
        raise DegenerateError(
            "The points fit more than one trifocal tensor: they lie in a plane, or two cameras coincide."
        )
    return tensor


def robust_trifocal(
    triples: Tensor, tolerance: float, seed: int = 0, least_share: float = 0.2
) -> tuple[Tensor, Tensor]:
    """The tensor of (N, 3, 2) triples of which some are wrong, by RANSAC, and (N,) which ones agree with it.

    Args:
        tolerance: The largest transfer error of a triple that agrees.
        least_share: Fewer than this agreeing is an error.
    """
    _check(triples)
    triples, rng = triples.double(), Rng(seed, device=triples.device)
    candidates, is_unique = _fit(triples[_distinct_rows(len(triples), rng)])
    judges = triples[rng.uniform(0, 1, len(triples)).argsort()[:_JUDGES]]
    costs = transfer_errors(candidates, judges).clamp_max(tolerance).mean(1).where(is_unique, torch.inf)
    tensor = candidates[costs.argmin()] if is_unique.any() else trifocal_from_points(triples)
    for _ in range(_REFITS):
        agreeing = transfer_errors(tensor, triples) <= tolerance
        if (count := int(agreeing.sum())) < FEWEST_TRIPLES:
            break
        tensor = trifocal_from_points(triples[agreeing])
    if count < max(FEWEST_TRIPLES, least_share * len(triples)):
        raise DegenerateError(
            f"Only {count} of {len(triples)} triples agree on one geometry. Check that the views are in step."
        )
    return tensor, transfer_errors(tensor, triples) <= tolerance


def _check(triples: Tensor) -> None:
    if triples.ndim < 3 or triples.shape[-2:] != (3, 2):
        raise ValueError(f"triples must have the shape (N, 3, 2), not {tuple(triples.shape)}")
    if triples.shape[-3] < FEWEST_TRIPLES or not triples.isfinite().all():
        raise DegenerateError(f"A trifocal tensor needs at least {FEWEST_TRIPLES} triples of points, all finite.")


def _distinct_rows(count: int, rng: Rng) -> Tensor:
    """(draws, 7) rows, with none twice in a draw."""
    rows = rng.integers(count - FEWEST_TRIPLES + 1, _DRAWS, FEWEST_TRIPLES).sort().values
    shuffled = rng.uniform(0, 1, count).argsort()
    return shuffled[rows + torch.arange(FEWEST_TRIPLES, device=rng.device)]


def _fit(triples: Tensor) -> tuple[Tensor, Tensor]:
    centre = triples.mean(-3, keepdim=True)
    gain = math.sqrt(2) / (triples - centre).norm(dim=-1, keepdim=True).mean(-3, keepdim=True).clamp_min(1e-12)
    first, second, third = ((triples - centre) * gain).unbind(-2)
    equations = torch.einsum("...ni,...naj,...nbk->...nabijk", homogeneous(first), _lines(second), _lines(third))
    equations = torch.linalg.qr(equations.flatten(-3).flatten(-4, -2), mode="r").R  # 27 rows that say the same
    _, strengths, directions = torch.linalg.svd(equations)

    # A valid tensor's slices are a e3' - e2 b', so search again among those with the epipoles just found.
    (e2, e3), eye = epipoles(directions[..., -1, :].unflatten(-1, (3, 3, 3))), torch.eye(3).to(triples)
    with_e3, with_e2 = (
        torch.einsum("ia,jb,...k->...ijkab", eye, eye, e3),
        torch.einsum("ia,kb,...j->...ijkab", eye, eye, e2),
    )
    spans = torch.cat([with_e3, with_e2], dim=-1).flatten(-2).flatten(-4, -2)
    basis = torch.linalg.svd(spans, full_matrices=False).U[..., :_VALID_RANK]
    normalised = (basis @ null_vector(equations @ basis)[..., None])[..., 0].unflatten(-1, (3, 3, 3))

    similarities = torch.diag_embed(homogeneous(gain.expand_as(centre)))
    similarities[..., :2, 2] = -centre * gain
    to_first, (from_second, from_third) = (
        similarities[..., 0, 0, :, :],
        similarities[..., 0, 1:, :, :].inverse().unbind(-3),
    )
    tensor = torch.einsum("...ri,...js,...kt,...rst->...ijk", to_first, from_second, from_third, normalised)
    return unit_tensor(tensor), strengths[..., -2] > _DEGENERATE * strengths[..., 0]


def _lines(points: Tensor) -> Tensor:
    """(..., 2, 3): the upright and the level line through each point."""
    return torch.cat([torch.eye(2).to(points).expand(*points.shape, 2), -points[..., None]], dim=-1)
