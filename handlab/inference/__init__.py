"""Running a trained network on the frames of a user."""
