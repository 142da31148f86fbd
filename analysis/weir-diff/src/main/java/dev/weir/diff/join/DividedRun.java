package dev.weir.diff.join;

import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.TensorEntry;
import java.util.List;

/**
 * A run whose steps may be divided among ranks and passes.
 *
 * @param entries as each rank dumped them, except that a pipeline's stages have the names of the
 *     whole model
 * @param firstStep the number that the run gives to its first step
 */
public record DividedRun(List<TensorEntry> entries, RunSetup setup, int firstStep) {}
