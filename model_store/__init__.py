"""The model: text to features to counts to predictions."""
