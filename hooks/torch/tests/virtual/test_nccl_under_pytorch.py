from virtual_gpus import PROGRAMS


def test_pytorchs_uses_of_nccl_work_under_torchrun_and_a_mismatch_stops_the_run(virtual_gpus):
    torchrun = "-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1"
    program = "--nproc-per-node=2", PROGRAMS / "nccl_features.py"
    # After a failure PyTorch's watchdog would dump its state, and wait a minute for that.
    no_dump = {"TORCH_NCCL_DUMP_ON_TIMEOUT": 0, "TORCH_NCCL_WAIT_TIMEOUT_DUMP_MILSEC": 250}
    run = virtual_gpus.run(*torchrun, *program, exits=(1,), **no_dump)

    assert "rank 0 passed\n" in run.stdout and "rank 1 passed\n" in run.stdout, run.stderr
    # As on a GPU, a rank may read a result between the watchdog's abort and its own end.
    assert "failed or was aborted, so results that depend on that are wrong" in run.stderr
    assert "ncclAllReduce(1 float32, sum) where rank 1 called ncclAllReduce(2 float32" in run.stderr
    errors = [finding["kind"] for finding in run.findings if finding["severity"] == "error"]
    assert errors == ["collective-mismatch"]
