"""Traces Triton's kernels, which include Inductor's, without importing Triton."""
