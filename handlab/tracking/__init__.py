"""Follows hands from frame to frame. Networks are behind a back end of arrays, so nothing here imports torch."""
