"""The records, charts and pictures of `handlab test`, with one module for each kind of data."""

from handlab.training.evaluation.bodies import BodyEvaluation
from handlab.training.evaluation.depth import DepthEvaluation
from handlab.training.evaluation.gestures import GestureEvaluation
from handlab.training.evaluation.images import ImageEvaluation

EVALUATIONS = (DepthEvaluation, GestureEvaluation, ImageEvaluation, BodyEvaluation)
