"""transformers generates text. Its offloaded cache prefetches without waiting for the offload."""

from unittest import mock

import torch
from transformers import LlamaConfig, LlamaForCausalLM
from transformers.cache_utils import Cache

original_prefetch = Cache.prefetch


def prefetch_after_offload(cache, *arguments, **options):
    cache.prefetch_stream.wait_stream(torch.cuda.current_stream())
    original_prefetch(cache, *arguments, **options)


def generate(model, **options):
    prompt = torch.tensor([[3, 14, 15, 9]], device=model.device)
    return model.generate(prompt, max_new_tokens=6, do_sample=False, pad_token_id=0, **options)


def main(offloaded=False, cured=False):
    sizes = {"vocab_size": 80, "hidden_size": 32, "intermediate_size": 48}
    # Large weights make each token depend on the cache.
    config = LlamaConfig(**sizes, num_hidden_layers=3, num_attention_heads=2, initializer_range=0.3)
    model = LlamaForCausalLM(config).eval()
    on_cpu = generate(model).tolist()
    with mock.patch.object(
        Cache, "prefetch", prefetch_after_offload if cured else original_prefetch
    ):
        tokens = generate(model.cuda(), cache_implementation="offloaded" if offloaded else None)
    return "the CPU's tokens" if tokens.tolist() == on_cpu else tokens.tolist()
