package dev.weir.results.load;

import dev.weir.diff.result.Comparison;
import java.nio.file.Path;

/** Two runs or tensor files, as the user named them, and the comparison of their tensors. */
public record ComparedRuns(Path expected, Path actual, Comparison comparison) {}
