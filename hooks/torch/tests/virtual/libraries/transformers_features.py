"""Generation and training with transformers, and offloading with accelerate."""

import tempfile
from unittest import mock

import accelerate
import torch
import transformers
from small_models import with_tolerance
from transformers.generation.continuous_batching.model_runner import ModelRunner

PROMPTS = [[1, 5, 7], [2, 9, 4, 4, 8], [3, 6]]
GREEDY = {"max_new_tokens": 5, "do_sample": False, "pad_token_id": 0, "eos_token_id": 98}


def llama():
    config = transformers.LlamaConfig(
        vocab_size=99,
        hidden_size=32,
        intermediate_size=64,
        num_hidden_layers=3,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    return transformers.LlamaForCausalLM(config).eval()


def generate(model, prompt, device, **options):
    tokens = model.generate(torch.tensor([prompt], device=device), **GREEDY, **options)
    return tokens[0, len(prompt) :]


def offloaded_cache(device):
    options = {"cache_implementation": "offloaded"} if device == "cuda" else {}
    return generate(llama().to(device), PROMPTS[0], device, **options)


def continuous_batching(device, asynchronous=False, graphs=False):
    model = llama().to(device)
    if device == "cpu":
        return [generate(model, prompt, device) for prompt in PROMPTS]
    batching = transformers.ContinuousBatchingConfig(
        block_size=16,
        num_blocks=16,
        max_batch_tokens=32,
        use_async_batching=asynchronous,
        use_cuda_graph=graphs,
    )
    manager = model.init_continuous_batching(transformers.GenerationConfig(**GREEDY), batching)
    # `generate_batch` adds its requests after the start, so its batches depend on timing.
    requests = manager.add_requests(PROMPTS, GREEDY["max_new_tokens"])
    manager.start()
    outputs = [manager.get_result(timeout=120) for _ in requests]
    manager.stop()
    return [each.generated_tokens for each in sorted(outputs, key=lambda each: each.request_id)]


def continuous_batching_with_a_wait(device):
    compute = ModelRunner.compute_batch

    def wait_and_compute(runner, *arguments):
        runner.inputs_and_outputs.compute_stream.wait_stream(torch.cuda.current_stream())
        compute(runner, *arguments)

    with mock.patch.object(ModelRunner, "compute_batch", wait_and_compute):
        return continuous_batching(device)


def asynchronous_batching_with_graphs(device):
    return continuous_batching(device, asynchronous=True, graphs=True)


def trainer(device, gpus=2, **options):
    """With two GPUs, the trainer uses DataParallel."""
    model = llama()
    examples = [{"input_ids": each, "labels": each} for each in torch.randint(99, (8, 6))]
    with tempfile.TemporaryDirectory() as folder:
        arguments = transformers.TrainingArguments(
            folder,
            use_cpu=device == "cpu",
            per_device_train_batch_size=4 if device == "cpu" else 4 // gpus,
            num_train_epochs=1,
            learning_rate=1e-3,
            adam_epsilon=1e-4,
            accelerator_config={"non_blocking": True},
            disable_tqdm=True,
            save_strategy="no",
            **options,
        )
        arguments._n_gpu = min(gpus, arguments.n_gpu)
        training = transformers.Trainer(model, arguments, train_dataset=examples)
        training.remove_callback(transformers.PrinterCallback)
        loss = training.train().training_loss
    accelerate.state.AcceleratorState._reset_state(reset_partial_state=True)
    return loss, list(model.parameters())


@with_tolerance(5e-3)
def trainer_in_half_precision(device):
    return trainer(device, gpus=1, fp16=device == "cuda", gradient_checkpointing=True)


def accelerate_cpu_offload(device):
    model = llama()
    if device == "cuda":
        accelerate.cpu_offload(model, torch.device("cuda", 0))
    return model(torch.tensor(PROMPTS[1:2])).logits


def accelerate_device_map(device):
    model = llama()
    places = {"model.embed_tokens": 0, "model.rotary_emb": 0, "model.norm": 1, "lm_head": 1}
    places |= {"model.layers.0": 0, "model.layers.1": "cpu", "model.layers.2": 1}
    if device == "cuda":
        accelerate.dispatch_model(model, places)
    return generate(model, PROMPTS[0], device)
