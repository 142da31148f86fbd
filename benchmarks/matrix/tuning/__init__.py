"""The models on which the assessment's thresholds are set."""

from matrix.tuning import dlrm, llama, lstm, resnet, sparse_moe

ARCHITECTURES = [each.ARCHITECTURE for each in (llama, resnet, lstm, sparse_moe, dlrm)]
