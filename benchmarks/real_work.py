"""The programs whose traces real_traces.py records: real_work.py training|generate

Each repeats one step of a Llama with random weights.
"""

import os
import sys

import torch
import torch.distributed as dist
from torch.distributed.fsdp import fully_shard
from transformers import LlamaConfig, LlamaForCausalLM

LAYERS = 4
VOCABULARY = 128
STEPS = 6


def llama() -> LlamaForCausalLM:
    """A narrow model makes the same calls as a wide one."""
    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=VOCABULARY,
        hidden_size=64,
        intermediate_size=128,
        num_hidden_layers=LAYERS,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    return LlamaForCausalLM(config).cuda()


def training() -> None:
    torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    dist.init_process_group("nccl")
    model = llama()
    for module in (*model.model.layers, model):
        fully_shard(module)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(STEPS):
        tokens = torch.randint(VOCABULARY, (2, 16)).cuda()
        loss = model(tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), max_norm=1)
        optimizer.step()
        optimizer.zero_grad()
        loss.item()
        torch.cuda.synchronize()
    dist.destroy_process_group()


def generate() -> None:
    model = llama().eval()
    for _ in range(STEPS):
        prompt = torch.randint(VOCABULARY, (1, 8)).cuda()
        model.generate(prompt, max_new_tokens=6, do_sample=False, eos_token_id=None, pad_token_id=0)
        torch.cuda.synchronize()


if __name__ == "__main__":
    {"training": training, "generate": generate}[sys.argv[1]]()
