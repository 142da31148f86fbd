package dev.weir.report.page;

import dev.weir.diff.compare.Comparison;
import java.nio.file.Path;

/** Two sides as the user named them, and how they compare. */
public record ComparedRuns(Path expected, Path actual, Comparison comparison) {}
