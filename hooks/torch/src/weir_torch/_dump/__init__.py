"""Keeps the tensors of chosen training steps, in the form of docs/reference/formats/dump.md."""
