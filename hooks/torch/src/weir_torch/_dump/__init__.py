"""Dumps the tensors of selected training steps, as docs/reference/formats/dump.md specifies."""
