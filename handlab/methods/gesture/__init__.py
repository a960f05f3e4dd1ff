"""Gesture recognition from skeletons: DG-STA, and a temporal convolutional network of our own."""

from handlab.methods.gesture import dgsta as dgsta  # so that their weights can be opened
from handlab.methods.gesture import streams as streams
