"""What Weir must say of each scenario.

A correct scenario has no finding, not even a warning, and is stable when shaken. A racy one has an
error at its marked lines, and is unstable.
"""

from dataclasses import dataclass
from pathlib import Path

RUNNER = Path(__file__).resolve().with_name("run_scenarios.py")


@dataclass(frozen=True)
class Scenario:
    name: str
    # What it returns in program order, on every rank. None if that depends on round-off.
    result: object = None
    gpus: int = 1
    libraries: tuple[str, ...] = ()

    @property
    def source(self):
        return RUNNER.parent / f"scenarios/{self.name.partition('+')[0]}.py"

    @property
    def ranks(self):
        return 2 if self.name.startswith("ranks_") else None

    @property
    def gpus_needed(self):
        return self.ranks or self.gpus


@dataclass(frozen=True)
class Racy(Scenario):
    # Text that the fix of one of its errors contains.
    fix: str = ""
    # The file in which the race is, if that is not the scenario's own.
    library_file: str | None = None


TRITON, TRANSFORMERS = ("triton",), ("transformers",)
CPU_TOKENS = "the CPU's tokens"

# PyTorch takes seconds to start, so the correct scenarios of each list share their processes.
CORRECT = {
    "streams": [
        Scenario("missing_wait", 1024.0),
        Scenario("record_stream", (768.0, 1792.0)),
        Scenario("pinned_read", 1240.0),
        Scenario("neutral_api", 64.0),
        Scenario("neutral_api+poll", 64.0),
        Scenario("blocking_stream", 64.0),
        Scenario("exception_event", "KeyError"),
        Scenario("two_devices", (96.0, 32.0), gpus=2),
        Scenario("prefetcher"),
        Scenario("graph_train"),
        Scenario("two_branch"),
        Scenario("transformer"),
        Scenario("parity"),
    ],
    "libraries": [
        Scenario("hf_generate", CPU_TOKENS, libraries=TRANSFORMERS),
        Scenario("hf_generate+offloaded+cured", CPU_TOKENS, libraries=TRANSFORMERS),
        Scenario("triton_kernel", 1024.0, libraries=TRITON),
        Scenario("compiled", (768.0, 768.0), libraries=TRITON),
        Scenario("compiled+graphs", (768.0, 768.0), libraries=TRITON),
    ],
    "ranks": [
        Scenario("ranks_async", 768.0),
        Scenario("ranks_future", 24.0),
        Scenario("ranks_wait_timeout", 48.0),
        Scenario("ranks_lists", ([2.0, 3.0], ["rank 0", "rank 1"])),
        Scenario("ranks_gloo_loop", 100.0),
        Scenario("ranks_ddp"),
        Scenario("ranks_ddp+bucket_views"),
        Scenario("ranks_ddp+find_unused"),
        Scenario("ranks_ddp+compressed"),
        Scenario("ranks_fsdp2"),
        Scenario("ranks_fsdp2+offload"),
    ],
}

RACY = [
    Racy("missing_wait+no_wait", 1024.0, fix="default_stream.wait_stream("),
    Racy("record_stream+no_record", (768.0, 1792.0), fix=".record_stream("),
    Racy("prefetcher+no_wait", fix="default_stream.wait_stream("),
    Racy("prefetcher+no_record", fix=".record_stream(default_stream)"),
    Racy("pinned_read+no_wait", 1240.0, fix="default_stream.synchronize()"),
    Racy("graph_train+side_upload", fix=".wait_stream("),
    Racy("two_devices+wrong_device", (96.0, 32.0), gpus=2, fix=".wait_stream("),
    Racy("neutral_api+no_wait", 64.0, fix="default_stream.wait_"),
    Racy("graph_pool", [-4.0, -9.0]),
    Racy("reused_as_scratch", 768.0, fix=".record_stream("),
    Racy("triton_kernel+no_wait", 1024.0, libraries=TRITON, fix="default_stream.wait_stream("),
    Racy("compiled+no_wait", (768.0, 768.0), libraries=TRITON, fix="default_stream.wait_stream("),
    Racy(
        "hf_generate+offloaded", CPU_TOKENS, libraries=TRANSFORMERS, library_file="cache_utils.py"
    ),
    Racy("ranks_async+late_wait", 768.0, fix=".wait()"),
    Racy("ranks_future+no_wait", 24.0, fix="future.wait()"),
    Racy("ranks_future_unwaited", 48.0, fix=".wait()"),
]
