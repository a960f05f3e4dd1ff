"""Intervals, paired differences between rows, and the verdicts on a paper's claims."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, stdev
from typing import Any, Literal

from scipy.special import stdtrit

Runs = Mapping[tuple[int, int], float]  # a score for each seed and fold
Verdict = Literal["holds", "reversed", "not shown"]
CONFIDENCE = 0.95
METHOD = (
    "± is the sample deviation over seeds, each the mean of its folds, or over the folds of a single seed. "
    f"Intervals are {CONFIDENCE:.0%} confidence intervals of the mean, by Student's t, over the same. "
    "A difference pairs runs of the same seed and fold. Intervals cover the randomness of training, not the choice of "
    "test data, and are not corrected for the number of comparisons."
)


def by_seed(runs: Runs) -> list[float]:
    seeds = sorted({seed for seed, _ in runs})
    return [fmean(value for (its_seed, _), value in runs.items() if its_seed == seed) for seed in seeds]


def replicates(runs: Runs) -> list[float]:
    """The seeds, each the mean of its folds, or else the folds of the only seed."""
    return values if len(values := by_seed(runs)) > 1 else list(runs.values())


def interval(values: Sequence[float]) -> list[float] | None:
    if len(values) < 2:
        return None
    reach = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)) * stdev(values) / sqrt(len(values))
    return [fmean(values) - reach, fmean(values) + reach]


def paired_difference(first: Runs, second: Runs) -> dict[str, Any]:
    """The first less the second, over the runs that both have."""
    values = replicates({run: value - second[run] for run, value in first.items() if run in second})
    return {"difference": fmean(values) if values else None, "interval": interval(values), "pairs": len(values)}


def verdict(bounds: Sequence[float] | None) -> Verdict:
    """On the claim that a difference with this interval is below zero."""
    return "not shown" if bounds is None or bounds[0] <= 0 <= bounds[1] else "holds" if bounds[1] < 0 else "reversed"
