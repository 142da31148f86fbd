# shellcheck shell=bash
# The oldest PyTorch and Python that the hook supports. Source tools.sh first.

# Installs them with what the hook's tests need, and sets $old_torch_python.
old_torch_env() {
  old_torch_python=${weir_cache:?}/pytorch-2.4/bin/python
  conda_env pytorch-2.4 python=3.10 pytorch-cpu=2.4 numpy safetensors pytest && [[ -x $old_torch_python ]]
}
