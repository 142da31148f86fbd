"""Describes how a distributed program spreads its tensors and its work over the ranks."""
