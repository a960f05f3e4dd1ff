"""Base classes for the methods that find keypoints in colour crops."""
