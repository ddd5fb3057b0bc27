"""From texts to tokens to feature keys."""
