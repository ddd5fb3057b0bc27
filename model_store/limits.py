"""The caps that keep memory bounded, whatever the input."""

MAX_TEXT_CHARACTERS = 100_000
MAX_LABEL_CHARACTERS = 200
MAX_ID_CHARACTERS = 1_000
MAX_CLASSES = 128
