"""Runs the checks of this folder whose names contain the argument, and prints each outcome."""

import sys
import traceback
import warnings

import attention_checks
import layer_checks
import recurrent_checks
import torch
from comparison import checks_in

warnings.simplefilter("ignore")
for module in layer_checks, recurrent_checks, attention_checks:
    for check in checks_in(module):
        if "".join(sys.argv[1:]) in check.__name__:
            torch.manual_seed(0)
            try:
                check()
                print("passed", check.__name__, flush=True)
            except Exception:
                print("FAILED", check.__name__, traceback.format_exc(), flush=True)
