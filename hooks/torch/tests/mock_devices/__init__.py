"""Mocks of CUDA and torch_npu. They run real CPU operators synchronously, and use no hardware."""
