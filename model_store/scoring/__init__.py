"""From counts to class scores."""
