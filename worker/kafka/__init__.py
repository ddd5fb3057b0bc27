"""Kafka, behind one small batch-level interface."""
