"""`weir diff` tells round-off from a fault in a real library's model, which runs on the CPU."""

import pytest

from assessments import assert_fault, assert_round_off, marked_line, setup_names
from commands import diff, python
from virtual_gpus import PROGRAMS

PROGRAM = PROGRAMS / "llama_runs.py"
FAULTY_MODULES = {
    "mask": "model.layers.0.self_attn",
    "scale": "model.layers.1.self_attn",
    "eps": "model.layers.0.input_layernorm",
    "rope": "model.rotary_emb",
}


@pytest.fixture(scope="module")
def compare(tmp_path_factory):
    out = tmp_path_factory.mktemp("llama")
    python(PROGRAM, out, HF_HUB_OFFLINE=1)
    return lambda expected, actual: diff(out / expected, out / actual)


@pytest.mark.parametrize("loop", ["plain", "trainer", "lightning"])
@pytest.mark.parametrize("change", ["sdpa", "bfloat16"])
def test_another_kernel_or_type_is_round_off(compare, loop, change):
    assert_round_off(compare(loop, f"{loop}-{change}"))


def test_a_fused_operator_is_round_off(compare):
    assert_round_off(compare("operators", "operators-sdpa"))


@pytest.mark.parametrize("actual", ["plain", "plain-bfloat16"])
@pytest.mark.parametrize("fault", FAULTY_MODULES)
def test_a_fault_is_put_in_its_module(compare, actual, fault):
    report = compare("plain", f"{actual}-{fault}")

    assert_fault(report, FAULTY_MODULES[fault])
    assert ("variance_epsilon" in setup_names(report)) == (fault == "eps")


@pytest.mark.parametrize(("loop", "prefix"), [("trainer", ""), ("lightning", "lm.")])
def test_a_fault_is_found_under_a_librarys_training_loop(compare, loop, prefix):
    assert_fault(compare(loop, f"{loop}-bfloat16-scale"), prefix + FAULTY_MODULES["scale"])


@pytest.mark.parametrize("fault", ["mask", "scale"])
def test_operators_give_the_users_line(compare, fault):
    report = compare("operators", f"operators-{fault}")

    assert_fault(report, FAULTY_MODULES[fault])
    assert report["suspect"]["site"][0].endswith(marked_line(PROGRAM, fault))


def test_operators_name_the_sum_that_has_the_wrong_epsilon(compare):
    report = compare("operators", "operators-eps")

    assert_fault(report, FAULTY_MODULES["eps"])
    assert "add" in report["suspect"]["operator"]
    assert any("modeling_llama.py" in frame for frame in report["suspect"]["site"])


def test_operators_do_not_move_the_blame_from_a_wrong_buffer(compare):
    assert_fault(compare("operators", "operators-rope"), FAULTY_MODULES["rope"])


def test_a_cached_step_agrees_with_the_last_positions_of_an_uncached_one(compare):
    assert_round_off(compare("uncached", "cached"))


def test_wrong_positions_in_a_cached_step_are_put_in_the_rotary_embedding(compare):
    report = compare("uncached", "cached-positions")

    assert_fault(report, "model.rotary_emb")
    assert report["suspect"]["step"] == 2
