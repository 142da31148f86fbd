"""Follows each NaN and infinity from the operator that made it to its use, for --check-numerics."""
