"""What `handlab test` leaves in its run folder, with one module for each kind of data."""

from handlab.runs.evaluation.bodies import BodyEvaluation
from handlab.runs.evaluation.depth import DepthEvaluation
from handlab.runs.evaluation.gestures import GestureEvaluation
from handlab.runs.evaluation.images import ImageEvaluation

EVALUATIONS = (DepthEvaluation, GestureEvaluation, ImageEvaluation, BodyEvaluation)
