"""Keeps the tensors of chosen training steps, in the form of docs/dump-format.md."""
