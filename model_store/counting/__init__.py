"""The exact part of the model: which features and ids were seen, and how often."""
