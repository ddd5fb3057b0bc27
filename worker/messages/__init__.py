"""Messages in and predictions out, the same for Kafka and for files."""
