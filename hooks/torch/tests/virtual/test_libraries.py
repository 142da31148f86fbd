"""Features of real libraries give the CPU's results, and only their true findings.

docs/guides/virtual-gpu-libraries.md describes the findings. A library's next release may mend one.
"""

from pathlib import Path

FEATURES = Path(__file__).resolve().parent / "libraries/features.py"


def named(module, *functions):
    return [f"{module}_features.{function}" for function in functions]


def assert_equal_to_cpu(output, features):
    assert [name for name in features if f"{name} equals the CPU" not in output] == [], output


def causes_of(findings, *causes):
    """For each finding, the first of these texts that one of its two call stacks has, or None."""
    stacks = ["\n".join([*each["site"], *each.get("other_site", [])]) for each in findings]
    return {next((cause for cause in causes if cause in stack), None) for stack in stacks}


def test_correct_features_are_clean(virtual_gpus):
    features = [
        *named("pytorch", "data_parallel", "save_on_cpu", "pinned_data_loader"),
        *named(
            "pytorch", "graphed_callables", "checkpoint", "checkpoint_with_staging_after_a_sync"
        ),
        *named("transformers", "trainer", "trainer_in_half_precision"),
        *named("transformers", "accelerate_cpu_offload", "accelerate_device_map"),
        *named("transformers", "continuous_batching_with_a_wait"),
        *named("diffusers", "group_offloading", "leaf_offloading"),
        *named("diffusers", "offloading_that_records_the_compute_stream"),
        *named("lightning", "fit"),
    ]
    run = virtual_gpus.run(FEATURES, *features, options=["--strict"])

    assert_equal_to_cpu(run.stdout, features)


def test_racy_features_are_found_at_their_lines(virtual_gpus):
    features = [
        *named("pytorch", "checkpoint_with_staging"),
        *named("transformers", "offloaded_cache", "continuous_batching"),
        *named("transformers", "asynchronous_batching_with_graphs"),
        *named("diffusers", "offloading_with_record_stream"),
    ]
    run = virtual_gpus.run(FEATURES, *features, exits=(1,))

    assert_equal_to_cpu(run.stdout, features)
    causes = ["cache_utils.py", "input_outputs.py", "group_offloading.py", "pytorch_features.py"]
    assert causes_of(run.findings, *causes) == set(causes)


def test_a_shake_changes_the_checkpoint_that_was_staged_too_early(virtual_gpus):
    feature = named("pytorch", "checkpoint_with_staging")
    options = ["--seed", 1, "--confirm", 0]
    report = virtual_gpus.shake(FEATURES, *feature, options=options, SKIP_CPU=1)

    assert report["verdict"] == "unstable"
    assert {each["kind"] for each in report["findings"]} == {"race"}


def test_correct_distributed_features_are_clean(virtual_gpus):
    features = [
        *named("distributed", "fsdp1", "fsdp1_with_offloading", "fsdp1_in_mixed_precision"),
        *named("distributed", "fsdp2_in_mixed_precision", "tensor_parallel", "pipeline"),
        *named("distributed", "sync_batch_norm_with_zero", "ddp_with_optimizer_in_backward"),
        *named("lightning", "fit_after_a_sync"),
    ]
    run = virtual_gpus.run(FEATURES, *features, ranks=2, options=["--strict"])

    for rank in range(2):
        assert_equal_to_cpu(run.output_of(rank), features)


def test_lightning_does_not_wait_for_the_first_ranks_weights(virtual_gpus):
    run = virtual_gpus.run(FEATURES, *named("lightning", "fit"), ranks=2, exits=(1,))

    assert causes_of(run.findings, "strategies/ddp.py") == {"strategies/ddp.py"}
