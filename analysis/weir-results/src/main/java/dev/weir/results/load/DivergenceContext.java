package dev.weir.results.load;

import dev.weir.base.file.RunLayout;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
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
import java.util.function.Function;
import java.util.stream.Stream;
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
    return first == null ? List.of() : relatedTo(List.of(first.difference()), runs, onWarning);
  }

  /** Like {@link #relatedFindings}, for every tensor of {@link #divergentTensors}. */
  public static List<CheckedTrace> allRelatedFindings(
      ComparedRuns runs, Consumer<String> onWarning) {
    return relatedTo(divergentTensors(runs.comparison()), runs, onWarning);
  }

  /** The suspect and the first divergence, as far as the comparison has them. */
  public static List<Difference> divergentTensors(Comparison comparison) {
    return Stream.concat(
            Optional.ofNullable(comparison.assessment())
                .map(Assessment::suspect)
                .map(Assessment.Suspect::difference)
                .stream(),
            Stream.ofNullable(comparison.first()).map(Divergence::difference))
        .distinct()
        .toList();
  }

  /** Where the source files of the actual side are. */
  public static SourceRoots sources(ComparedRuns runs) throws IOException {
    Optional<RunInfo> run =
        Files.exists(runs.actual().resolve(RunLayout.FINDINGS))
            ? RunInfo.read(runs.actual())
            : Optional.empty();
    return run.map(RunInfo::sourceRoots).orElseGet(SourceRoots::workingDirectory);
  }

  private static List<CheckedTrace> relatedTo(
      List<Difference> tensors, ComparedRuns runs, Consumer<String> onWarning) {
    var related = new ArrayList<CheckedTrace>();
    related.addAll(relatedIn(runs.actual(), tensors, Difference::actual, onWarning));
    related.addAll(relatedIn(runs.expected(), tensors, Difference::expected, onWarning));
    return related;
  }

  private static List<CheckedTrace> relatedIn(
      Path run,
      List<Difference> pairs,
      Function<Difference, @Nullable TensorEntry> side,
      Consumer<String> onWarning) {
    List<TensorEntry> tensors =
        pairs.stream().flatMap(pair -> Stream.ofNullable(side.apply(pair))).toList();
    if (tensors.isEmpty()) {
      return List.of();
    }
    try {
      return FindingsFile.read(run)
          .map(recorded -> RelatedFindings.among(recorded.traces(), tensors))
          .orElse(List.of());
    } catch (IOException failure) {
      onWarning.accept(FailureMessages.describe(failure));
      return List.of();
    }
  }
}
