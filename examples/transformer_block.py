"""Writes a float16 transformer block for Inference.java, with requests and PyTorch's answers.

python examples/transformer_block.py FOLDER
"""

import sys
from pathlib import Path

import torch
from safetensors.torch import save_file

TOKENS, WIDTH, HEADS, HIDDEN = 16, 64, 4, 256

torch.manual_seed(1)
block = torch.nn.TransformerEncoderLayer(WIDTH, HEADS, HIDDEN, norm_first=True).eval()
with torch.no_grad():
    for parameter in block.parameters():  # a new block's biases are all 0, which would test little
        parameter += 0.05 * torch.randn_like(parameter)
    block.half()
    requests = {f"request{i}": torch.randn(TOKENS, WIDTH).half() for i in range(24)}
    expected = {name: block(tokens) for name, tokens in requests.items()}

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
save_file(block.state_dict(), folder / "block.safetensors")
save_file(requests, folder / "requests.safetensors")
save_file(expected, folder / "expected.safetensors")
