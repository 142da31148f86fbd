"""Runs scenarios one after another, and prints a line for each: run_scenarios.py NAME...

A name is a module of `scenarios`, and then any keywords to set, as in hf_generate+offloaded+cured.
"""

import gc
import importlib
import os
import sys

import torch
import torch.distributed as dist


def run(name):
    module, *keywords = name.split("+")
    scenario = importlib.import_module(f"scenarios.{module}")
    torch.manual_seed(0)
    print(f"{name}: {scenario.main(**dict.fromkeys(keywords, True))}", flush=True)


def isolate_next_scenario():
    for device in range(torch.cuda.device_count()):
        torch.cuda.synchronize(device)
    gc.collect()
    torch.cuda.empty_cache()


def main(names):
    if "LOCAL_RANK" in os.environ:
        device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
        torch.cuda.set_device(device)
        dist.init_process_group("nccl", device_id=device)
    for index, name in enumerate(names):
        if index > 0:
            isolate_next_scenario()
        run(name)
    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main(sys.argv[1:])
