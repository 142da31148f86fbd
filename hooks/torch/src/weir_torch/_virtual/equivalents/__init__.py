"""CPU computations of CUDA-only operators. Importing this package registers them all."""
