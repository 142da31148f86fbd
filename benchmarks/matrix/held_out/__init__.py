"""The models on which the figures are reported. No threshold may be set from their results."""

from matrix.held_out import gpt2, gru, mobilenet, shared_moe, two_tower

ARCHITECTURES = [each.ARCHITECTURE for each in (gpt2, mobilenet, gru, shared_moe, two_tower)]
