"""Computes the values of CUDA operators on a virtual GPU, whose kernel launches do nothing."""
