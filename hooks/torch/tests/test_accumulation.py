"""`weir diff --common` compares gradient accumulation with one pass over the whole batch."""

import gc
import itertools

import pytest
import torch
from torch import nn
from torch.nn import functional

import weir_torch
from assessments import assert_fault, assert_round_off, marked_line
from commands import diff, weir

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(torch.__version__ < "2.5", reason="Java joins the passes, so once will do"),
]

BATCH, VOCABULARY, PADDING = 8, 20, -100
LENGTHS = torch.tensor([6, 5, 3, 2, 6, 4, 5, 5])


class Tagger(nn.Module):
    """Its sequence axis comes first, and is flattened with the batch before the head."""

    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(VOCABULARY, 16)
        self.positions = nn.Embedding(int(LENGTHS.max()), 16)
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0)
        self.head = nn.Linear(16, VOCABULARY)

    def forward(self, tokens, padding):
        hidden = self.tokens(tokens) + self.positions(torch.arange(len(tokens)))[:, None]
        return self.head(self.layer(hidden, src_key_padding_mask=padding).flatten(0, 1))


def tag(passes, dtype=torch.float32, *, trim=False, divide_by="batch"):
    model = Tagger().to(dtype)
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(2):
        tokens, labels = torch.randint(VOCABULARY, (2, int(LENGTHS.max()), BATCH))
        padding = torch.arange(len(tokens)) >= LENGTHS[:, None]
        labels[padding.t()] = PADDING
        optimizer.zero_grad()
        for first in range(passes):
            rows = slice(first, None, passes)  # interleaved, as by a DistributedSampler
            length = int(LENGTHS[rows].max()) if trim else len(tokens)
            logits = model(tokens[:length, rows], padding[rows, :length])
            total = functional.cross_entropy(
                logits.float(), labels[:length, rows].flatten(), reduction="sum"
            )
            own = int(LENGTHS[rows].sum())
            divisor = {"batch": int(LENGTHS.sum()), "piece": own, "piece and passes": own * passes}
            loss = total / divisor[divide_by]
            loss.backward()  # suspect: backward
        optimizer.step()


def classify(passes, layer):
    model = nn.Sequential(nn.Conv2d(3, 4, 3), layer(), nn.ReLU(), nn.Flatten(), nn.Linear(64, 5))
    model.insert(4, layer() if isinstance(model[1], nn.Dropout) else nn.Identity())
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    images, labels = torch.randn(BATCH, 3, 6, 6), torch.randint(5, (BATCH,))
    for rows in torch.arange(BATCH).chunk(passes):
        (functional.cross_entropy(model(images[rows]), labels[rows]) / passes).backward()
    optimizer.step()


@pytest.fixture
def dump(tmp_path):
    numbers = itertools.count()

    def dump_program(program, *arguments, statistics=False, **options):
        out = tmp_path / str(next(numbers))
        torch.manual_seed(0)
        steps = "1,2" if program is tag else "1"
        with weir_torch.watch(out, trace=False, dump=steps, statistics=statistics):
            program(*arguments, **options)
        return out

    # Each `watch` searches the live objects for models, and this hides those of other tests.
    gc.freeze()
    yield dump_program
    gc.unfreeze()


def explanation(report):
    return report["suspect"]["explanation"]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_micro_batches_are_round_off_unless_their_losses_are_not_divided(dump, dtype):
    whole = dump(tag, 1, dtype)

    passed = weir("diff", "--common", "--allow-round-off", whole, dump(tag, 4, dtype))
    assert passed.stdout.startswith("round-off")
    assert "left out" not in passed.stdout

    report = diff(whole, dump(tag, 4, dtype, divide_by="piece"), "--common")
    assert report["assessment"] == "fault"
    assert "4 times too large" in explanation(report)
    assert report["suspect"]["site"][0].endswith(marked_line(__file__, "backward"))


def test_pieces_of_other_lengths_are_left_out_and_a_mean_of_their_means_is_a_fault(dump):
    whole = dump(tag, 1)

    report = diff(whole, dump(tag, 4, trim=True), "--common")
    assert_round_off(report)
    assert any("padding to different lengths" in note for note in report["notes"])

    report = diff(whole, dump(tag, 4, trim=True, divide_by="piece and passes"), "--common")
    assert_fault(report, None)
    assert "unequal numbers of labels (12, 9, 8, 7)" in explanation(report)


def test_statistics_are_enough_to_judge_the_gradients(dump):
    whole = dump(tag, 1, statistics=True)

    assert_round_off(diff(whole, dump(tag, 2, statistics=True), "--common"))
    report = diff(whole, dump(tag, 2, divide_by="piece", statistics=True), "--common")
    assert report["assessment"] == "fault"


@pytest.mark.parametrize(
    ("layer", "cause"),
    [(lambda: nn.BatchNorm2d(4), "batch norm uses"), (nn.Dropout, "dropout draws")],
)
def test_a_layer_that_depends_on_the_division_is_named(dump, layer, cause):
    report = diff(dump(classify, 1, layer), dump(classify, 4, layer), "--common")

    assert report["assessment"] == "fault"
    assert cause in explanation(report)
    assert "4 micro-batches" in explanation(report)
