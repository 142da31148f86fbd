"""Describes the settings and state with which a step runs, so that a diff can name a cause."""
