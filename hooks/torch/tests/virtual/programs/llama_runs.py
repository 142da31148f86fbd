"""Dumps variants of a small Llama on the CPU, each into its own folder under the first argument."""

import gc
import sys
from pathlib import Path
from unittest import mock

import lightning
import torch
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments
from transformers.models.llama import modeling_llama

import weir_torch

OUT = Path(sys.argv[1])
EAGER = modeling_llama.eager_attention_forward
FAULTS = ("mask", "scale", "eps", "rope")


def llama(**options):
    sizes = {"vocab_size": 128, "hidden_size": 32, "intermediate_size": 64}
    return LlamaForCausalLM(
        LlamaConfig(num_hidden_layers=2, num_attention_heads=4, **sizes, **options)
    )


def attention_with(fault):
    def attend(module, query, key, value, mask, scaling, **options):
        if fault == "mask":
            hidden = torch.full((query.shape[2],) * 2, torch.finfo(query.dtype).min)
            mask = hidden.triu(2)[None, None]  # suspect: mask
        if fault == "scale" and module.layer_idx == 1:
            scaling = 1 / module.head_dim
        return EAGER(module, query, key, value, mask, scaling, **options)  # suspect: scale

    return mock.patch.object(modeling_llama, "eager_attention_forward", attend)


def plain_loop(model, rows, bfloat16):
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-3)
    for batch in torch.utils.data.DataLoader(rows, batch_size=4):
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            loss = model(**batch).loss
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def trainer_loop(model, rows, bfloat16):
    arguments = TrainingArguments(
        OUT / "trainer-files",
        max_steps=2,
        per_device_train_batch_size=4,
        learning_rate=1e-3,
        use_cpu=True,
        bf16=bfloat16,
        save_strategy="no",
        report_to=[],
    )
    Trainer(model, arguments, train_dataset=rows).train()


class LanguageModelTask(lightning.LightningModule):
    def __init__(self, model):
        super().__init__()
        self.lm = model

    def training_step(self, batch):
        return self.lm(**batch).loss

    def validation_step(self, batch):
        self.lm(**batch)

    def configure_optimizers(self):
        return torch.optim.AdamW(self.parameters(), lr=1e-3)


def lightning_loop(model, rows, bfloat16):
    loader = torch.utils.data.DataLoader(rows, batch_size=4)
    lightning.Trainer(
        max_steps=2,
        accelerator="cpu",
        precision="bf16-mixed" if bfloat16 else 32,
        logger=False,
        enable_checkpointing=False,
    ).fit(LanguageModelTask(model), loader, loader)


def train(loop=plain_loop, attention="eager", bfloat16=False, fault=None):
    model = llama(
        num_key_value_heads=2,
        rms_norm_eps=1e-5 if fault == "eps" else 1e-6,
        rope_theta=5e5 if fault == "rope" else 1e4,
        attn_implementation=attention,
        use_cache=False,
    )
    rows = [{"input_ids": row, "labels": row} for row in torch.randint(128, (8, 16))]
    with attention_with(fault):
        loop(model, rows, bfloat16)


def generate(cache, restarts_positions=False):
    model = llama(initializer_range=0.2).eval()
    if restarts_positions:
        rotate = model.model.rotary_emb.forward
        model.model.rotary_emb.forward = lambda x, position_ids: rotate(
            x, position_ids - position_ids[:, :1]
        )
    prompt = torch.tensor([[5, 9, 17, 33, 4]])
    model.generate(prompt, max_new_tokens=4, do_sample=False, use_cache=cache, eos_token_id=None)


def dump(name, program, operators=False, **options):
    # An earlier run's optimizer would be taken for this one's.
    gc.collect()
    torch.manual_seed(0)
    with weir_torch.watch(OUT / name, trace=False, dump="1,2", operators=operators):
        program(**options)


def main():
    gc.freeze()
    dump("uncached", generate, cache=False)
    dump("cached", generate, cache=True)
    dump("cached-positions", generate, cache=True, restarts_positions=True)
    for name, loop in (
        ("plain", plain_loop),
        ("trainer", trainer_loop),
        ("lightning", lightning_loop),
    ):
        dump(name, train, loop=loop)
        dump(f"{name}-sdpa", train, loop=loop, attention="sdpa")
        dump(f"{name}-bfloat16", train, loop=loop, bfloat16=True)
        dump(f"{name}-bfloat16-scale", train, loop=loop, bfloat16=True, fault="scale")
    dump("operators", train, operators=True)
    dump("operators-sdpa", train, operators=True, attention="sdpa")
    for fault in FAULTS:
        dump(f"plain-{fault}", train, fault=fault)
        dump(f"operators-{fault}", train, operators=True, fault=fault)
        if fault != "scale":
            dump(f"plain-bfloat16-{fault}", train, bfloat16=True, fault=fault)


main()
