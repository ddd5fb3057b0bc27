"""A model as one msgpack file, and a folder of such files."""
