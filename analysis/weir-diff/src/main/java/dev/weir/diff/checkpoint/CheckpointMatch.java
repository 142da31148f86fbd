package dev.weir.diff.checkpoint;

import dev.weir.diff.align.Link;
import dev.weir.diff.set.TensorSet;
import java.util.List;

/**
 * How the tensors of two files correspond.
 *
 * @param expected the selected tensors, without those that need no counterpart, such as ties
 * @param links all the pairs, with those by name
 * @param notes what was inferred, beyond what the links say
 */
public record CheckpointMatch(
    TensorSet expected, TensorSet actual, List<Link> links, List<String> notes) {}
