# shellcheck shell=bash
# The Pythons in which the tests and the benchmarks find PyTorch. Source tools.sh first.
# Each function installs one from conda-forge, once, and fails if it cannot.

torch_python=${weir_cache:?}/pytorch-2.13/bin/python
old_torch_python=$weir_cache/pytorch-2.4/bin/python
cuda_torch_python=$weir_cache/pytorch-cuda/bin/python
formats_python=$weir_cache/tensor-formats/bin/python

torch_env() {
  conda_env pytorch-2.13 python=3.12 pytorch-cpu=2.13 numpy safetensors pytest && [[ -x $torch_python ]]
}

# The oldest PyTorch and Python that the hook supports.
old_torch_env() {
  conda_env pytorch-2.4 python=3.10 pytorch-cpu=2.4 numpy safetensors pytest && [[ -x $old_torch_python ]]
}

# CUDA PyTorch for the virtual GPUs, which takes 10 GB. The libraries are pinned, since the tests expect
# their findings. The override lets conda install a CUDA build where there is no driver.
cuda_torch_env() {
  CONDA_OVERRIDE_CUDA=12.9 conda_env pytorch-cuda python=3.13 'pytorch=2.10.0=cuda129*' triton=3.6.0 \
    transformers=5.9.0 accelerate=1.13.0 diffusers=0.35.2 lightning=2.6.6 numpy=2.5 scipy=1.18 safetensors=0.7 \
    pytest pytest-xdist && [[ -x $cuda_torch_python ]]
}

# The library of each tensor file format, and llama.cpp for its quantizer. ONNX sets the version of Python.
formats_env() {
  conda_env tensor-formats python=3.11 pytorch-cpu=2.13 numpy safetensors onnx=1.22 gguf=0.17 h5py=3.16 ml_dtypes \
    keras=3.15 'llama.cpp=9222=cpu*' && [[ -x $formats_python ]]
}
