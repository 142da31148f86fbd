"""Computes Triton's kernels, which include Inductor's, by interpreting their Python source."""
