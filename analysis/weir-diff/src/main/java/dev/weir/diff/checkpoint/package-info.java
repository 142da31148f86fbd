/**
 * Pairs the tensors of two files or checkpoints where names or layouts differ. Start at {@link
 * dev.weir.diff.checkpoint.CheckpointMatcher}.
 */
package dev.weir.diff.checkpoint;
