"""Datasets of gestures, as skeletons and as depth."""
