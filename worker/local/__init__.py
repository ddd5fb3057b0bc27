"""A real Apache Kafka on this machine, with no Docker."""
