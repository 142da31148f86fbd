"""`weir diff` tells round-off from a fault in real dumps, and says where the fault is and why."""

import gc
import itertools
import sys

import pytest
import torch

import diverging_programs as programs
import weir_torch
from assessments import assert_fault, assert_faulty_update, assert_round_off, marked_line
from commands import diff, weir

DTYPES = [torch.float32, torch.bfloat16]


def slow(test):
    """Java makes the assessment, so the quick tests are enough for the oldest PyTorch."""
    once = pytest.mark.skipif(torch.__version__ < "2.5", reason="it runs on the newest PyTorch")
    return pytest.mark.slow(once(test))


@pytest.fixture
def dump(tmp_path):
    numbers = itertools.count()

    def dump_program(program, *arguments, operators=False, **options):
        out = tmp_path / str(next(numbers))
        torch.manual_seed(0)
        with weir_torch.watch(out, trace=False, dump="1,2", operators=operators):
            program(*arguments, **options)
        return out

    # Each `watch` searches the live objects for models, and this hides those of other tests.
    gc.freeze()
    yield dump_program
    gc.unfreeze()


def explanation(report):
    return report["suspect"]["explanation"]


@slow
@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_split_over_devices_is_round_off_unless_its_padding_joins_the_softmax(dump, dtype):
    whole = dump(programs.tensor_parallel, dtype)

    def compare(variant):
        return diff(whole, dump(programs.tensor_parallel, dtype, variant))

    assert_round_off(compare("split sums"))
    assert_round_off(compare("hand-written norm"))
    assert_fault(compare("padded vocabulary"), "VocabularyLoss")


@pytest.mark.slow
def test_allow_round_off_passes_another_type(dump):
    runs = [dump(programs.tensor_parallel, dtype) for dtype in DTYPES]

    weir("diff", *runs, exits=(1,))
    assert weir("diff", "--allow-round-off", *runs).stdout.startswith("round-off")


def test_a_doubled_learning_rate_is_a_fault_even_where_the_weights_are_close(dump):
    runs = [dump(programs.fine_tune, torch.bfloat16, lr=lr) for lr in (2e-5, 4e-5)]
    report = diff(*runs)

    assert report["verdict"] == "close"
    assert_faulty_update(report, step=1)
    assert "lr" in explanation(report)
    weir("diff", *runs, exits=(0,))
    weir("diff", "--allow-round-off", *runs, exits=(1,))


@slow
@pytest.mark.parametrize(
    ("change", "cause"),
    [({"lr": 2e-4}, "lr"), ({"beta1": 0.8}, "betas"), ({"clip": False}, "clip")],
)
def test_a_wrong_update_is_explained_by_its_setting(dump, change, cause):
    report = diff(dump(programs.fine_tune), dump(programs.fine_tune, **change))

    assert (report["assessment"], report["suspect"]["phase"]) == ("fault", "update")
    assert cause in explanation(report)


@slow
def test_shifted_labels_are_a_fault_of_the_loss(dump):
    report = diff(dump(programs.fine_tune), dump(programs.fine_tune, label_shift=1))

    assert_fault(report, None)
    assert "labels" in explanation(report)


@slow
def test_resuming_without_the_optimizers_state_is_explained_by_that_state(dump):
    report = diff(dump(programs.resume, True), dump(programs.resume, False))

    assert_faulty_update(report, step=2)
    assert "state" in explanation(report)


@slow
@pytest.mark.parametrize(("dropout", "module"), [("module", "dropout"), ("function", "")])
def test_unseeded_dropout_is_explained_by_the_random_state(dump, dropout, module):
    report = diff(*(dump(programs.unrepeatable, seed, dropout) for seed in (1, 2)))

    assert_fault(report, module)
    assert "random" in explanation(report)


@slow
def test_another_random_state_is_no_fault_where_nothing_draws_from_it(dump):
    report = diff(*(dump(programs.unrepeatable, seed) for seed in (1, 2)))

    assert report["assessment"] == "identical"


@slow
def test_unseeded_shuffling_is_recognized_as_the_same_rows_in_another_order(dump):
    report = diff(*(dump(programs.unrepeatable, seed, shuffle=True) for seed in (1, 2)))

    assert (report["assessment"], report["suspect"]["name"]) == ("fault", "input")
    assert "rows" in explanation(report) and "order" in explanation(report)


@slow
def test_modules_that_ran_in_another_order_are_recognized(dump):
    orders = programs.FEATURES, programs.FEATURES[::-1]
    report = diff(*(dump(programs.unrepeatable, order=order) for order in orders))

    assert_fault(report, "")
    assert "encoders" in explanation(report) and "order" in explanation(report)


@slow
def test_renamed_modules_are_paired_by_their_weights(dump):
    original = dump(programs.infer)
    report = diff(original, dump(programs.infer, programs.Port, "tanh"))

    assert_round_off(diff(original, dump(programs.infer, programs.Port)))
    assert report["assessment"] == "fault"
    assert report["suspect"]["module"] in ("act", "")
    assert report["suspect"]["name"] in ("act.output", "down.input")


@slow
def test_operators_give_the_line_of_a_ports_wrong_activation(dump):
    original = dump(programs.infer, operators=True)
    suspect = diff(original, dump(programs.infer, programs.Port, "tanh", operators=True))["suspect"]

    assert "gelu" in suspect["operator"]
    assert suspect["site"][0].endswith(marked_line(programs.__file__, "gelu"))


@slow
def test_a_compiled_model_is_compared_with_the_eager_one(dump):
    eager = dump(programs.infer)
    report = diff(eager, dump(programs.infer, approximate="tanh", backend="inductor"))

    assert_round_off(diff(eager, dump(programs.infer, backend="inductor")))
    assert report["assessment"] == "fault"
    assert "`act.approximate`" in explanation(report)


@slow
def test_a_long_recurrence_makes_few_files_and_a_note(tmp_path):
    program = "import diverging_programs; diverging_programs.long_recurrence(300)"

    done = weir("run", "--out", tmp_path, "--dump", 1, "--", sys.executable, "-c", program)

    assert len([path for path in tmp_path.glob("rank0/dump/**/*") if path.is_file()]) < 30
    assert "`cell` was called 300 times in step 1" in done.stderr
