"""An optional pretrained sentence encoder, and the votes that its vectors cast."""
