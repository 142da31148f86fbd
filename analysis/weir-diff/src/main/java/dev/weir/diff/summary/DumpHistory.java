package dev.weir.diff.summary;

import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.settings.NameFilter;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.format.DumpLayout;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One run's dump over its steps.
 *
 * @param steps the figures of each step on each rank, in the order of the steps
 * @param firstNan the first of those steps' tensors that holds a NaN
 * @param gaps why the figures are not those of the whole run, as sentences
 */
public record DumpHistory(List<StepFigures> steps, @Nullable FirstNan firstNan, List<String> gaps) {
  /** A tensor, and how many of its elements are NaN. */
  public record FirstNan(TensorEntry tensor, long count) {}

  /**
   * Measures a run's dump; empty if it has none. The run's findings are valid without it, so a dump
   * that cannot be read is only a gap.
   *
   * @param maxElements no step is started that would take the elements read past this number
   */
  public static Optional<DumpHistory> read(Path run, long maxElements) {
    try {
      if (!Files.isDirectory(run) || DumpLayout.stepFolders(run).isEmpty()) {
        return Optional.empty();
      }
      return Optional.of(measure(run, maxElements));
    } catch (IOException | UncheckedIOException failure) {
      String gap = "the dump cannot be read: " + failure.getMessage();
      return Optional.of(new DumpHistory(List.of(), null, List.of(gap)));
    }
  }

  private static DumpHistory measure(Path run, long maxElements) throws IOException {
    TensorSet dump = TensorSetReader.read(run);
    var gaps = new ArrayList<>(dump.warnings());
    List<UnreadInput> unread = dump.allUnread(NameFilter.ALL).stream().map(UnreadInput::of).toList();
    gaps.addAll(UnreadMessages.unverified(unread, false));

    var steps = new ArrayList<StepFigures>();
    FirstNan firstNan = null;
    long elements = 0;
    try (var executor = new OrderedExecutor(Runtime.getRuntime().availableProcessors())) {
      for (Map.Entry<Integer, List<TensorEntry>> step : bySteps(dump).entrySet()) {
        List<TensorEntry> tensors = step.getValue();
        elements += tensors.stream().mapToLong(DumpHistory::storedElements).sum();
        if (elements > maxElements) {
          gaps.add(
              "the dump is large, so steps from %s on are not drawn; `weir report` on the run draws them all"
                  .formatted(step.getKey()));
          break;
        }
        List<Summary> summaries =
            executor.map(
                tensors.size(), i -> tensors.get(i).numeric().statistics(_ -> {}).summary());
        steps.addAll(StepFigures.ofEachRank(step.getKey(), tensors, summaries));
        if (firstNan == null) {
          firstNan = findNan(tensors, summaries);
        }
      }
    }
    return new DumpHistory(steps, firstNan, gaps);
  }

  private static Map<Integer, List<TensorEntry>> bySteps(TensorSet dump) {
    var steps = new LinkedHashMap<Integer, List<TensorEntry>>();
    for (TensorEntry entry : dump.entries()) {
      if (entry.isReadable() && !entry.provenance().isState()) {
        int step = Objects.requireNonNullElse(entry.position().step(), 0);
        steps.computeIfAbsent(step, _ -> new ArrayList<>()).add(entry);
      }
    }
    return steps;
  }

  private static long storedElements(TensorEntry entry) {
    return entry.content() instanceof TensorEntry.Elements all ? all.values().length() : 0;
  }

  private static @Nullable FirstNan findNan(List<TensorEntry> tensors, List<Summary> summaries) {
    for (int i = 0; i < tensors.size(); i++) {
      Summary.NonFinite counts = summaries.get(i).nonFinite();
      if (counts != null && counts.nan() > 0) {
        return new FirstNan(tensors.get(i), counts.nan());
      }
    }
    return null;
  }
}
