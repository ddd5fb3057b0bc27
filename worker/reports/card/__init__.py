"""The model card: one HTML page that needs no script and makes no request."""
