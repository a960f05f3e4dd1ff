"""Speed, as ratios between timings from one run. Start it with `make bench` on a quiet machine."""
