"""Describes a rank's collectives and its long waits, which Weir matches with the other ranks'."""
