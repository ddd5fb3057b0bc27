"""What the compiled inner loops are built from."""
