"""Runs the features that the arguments name, as `module.function`, and prints each one's results.

A feature takes a device. On the CPU it does the same work in the plainest way, and the two must
agree. A shake runs with SKIP_CPU=1, since it compares the GPU's runs with each other.
"""

import importlib
import os
import sys
import traceback
import warnings

os.environ["HF_HUB_OFFLINE"] = "1"

import torch  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402


def results_of(feature, device):
    torch.manual_seed(0)
    leaves = tree_leaves(feature(device))
    return torch.cat([torch.as_tensor(each).detach().cpu().double().flatten() for each in leaves])


warnings.simplefilter("ignore")
for name in sys.argv[1:]:
    module, function = name.split(".")
    try:
        feature = getattr(importlib.import_module(module), function)
        results = results_of(feature, "cuda")
        print(name, "sums to", results.sum().item(), flush=True)
        if "SKIP_CPU" not in os.environ:
            tolerance = getattr(feature, "tolerance", 1e-4)
            expected = results_of(feature, "cpu")
            torch.testing.assert_close(results, expected, atol=tolerance, rtol=tolerance)
            print(name, "equals the CPU", flush=True)
    except Exception:
        print(name, "FAILED", traceback.format_exc(), flush=True)
if torch.distributed.is_initialized():
    torch.distributed.destroy_process_group()
