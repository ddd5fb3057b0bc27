"""A schema registry: Avro, Protobuf and JSON Schema in, and Avro out. It needs an extra."""
