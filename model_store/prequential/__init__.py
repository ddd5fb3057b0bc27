"""The test-then-train scores and the drift detector: the part of the fold that watches itself."""
