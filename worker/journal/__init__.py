"""The ordered log of labelled examples, and the fold that turns it into a model."""
