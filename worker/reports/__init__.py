"""Results laid out for people: tables for a terminal, and the model card."""
