"""The stream and the ways in: messages, files, Kafka, monitoring and the command line."""
