package dev.weir.results.load;

import dev.weir.base.file.RunLayout;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.set.TensorEntry;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.RelatedFindings;
import dev.weir.results.run.FindingsFile;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SourceRoots;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Loads what two compared runs recorded that may explain their first divergence. */
public final class DivergenceContext {
  private DivergenceContext() {}

  /**
   * The findings of either run that are related to the first divergence. The comparison is valid
   * without them, so a file that cannot be read is only a warning.
   */
  public static List<CheckedTrace> relatedFindings(ComparedRuns runs, Consumer<String> onWarning) {
    Divergence first = runs.comparison().first();
    var related = new ArrayList<CheckedTrace>();
    if (first != null) {
      related.addAll(relatedIn(runs.actual(), first.difference().actual(), onWarning));
      related.addAll(relatedIn(runs.expected(), first.difference().expected(), onWarning));
    }
    return related;
  }

  /** Where the source files of the actual side are. */
  public static SourceRoots sources(ComparedRuns runs) throws IOException {
    Optional<RunInfo> run =
        Files.exists(runs.actual().resolve(RunLayout.FINDINGS))
            ? RunInfo.read(runs.actual())
            : Optional.empty();
    return run.map(RunInfo::sourceRoots).orElseGet(SourceRoots::workingDirectory);
  }

  private static List<CheckedTrace> relatedIn(
      Path run, @Nullable TensorEntry tensor, Consumer<String> onWarning) {
    if (tensor == null) {
      return List.of();
    }
    try {
      return FindingsFile.read(run)
          .map(recorded -> RelatedFindings.among(recorded.traces(), tensor))
          .orElse(List.of());
    } catch (IOException failure) {
      onWarning.accept(FailureMessages.describe(failure));
      return List.of();
    }
  }
}
