"""Tallybird on one machine: a real broker and the demo."""
