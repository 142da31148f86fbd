package dev.weir.diff.join;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;

/** Joins the activations of two runs from their pieces. */
public final class Joiner {
  private Joiner() {}

  /** Whether the runs divide a step into other numbers of passes. */
  public static boolean passesDiffer(DividedRun expected, DividedRun actual) {
    return repeatsBackward(expected) != repeatsBackward(actual);
  }

  /** Joins every tensor that {@link ModelTensors} does not include. */
  public static JoinedRuns join(DividedRun expected, DividedRun actual, OrderedExecutor executor)
      throws IOException {
    return new JoinedRuns(join(expected), join(actual), List.of(), List.of());
  }

  private static List<LogicalTensor> join(DividedRun run) {
    var pieces = new LinkedHashMap<List<?>, List<TensorEntry>>();
    for (TensorEntry entry : run.entries()) {
      if (!ModelTensors.includes(entry)) {
        String name = entry.name().replaceAll("#[0-9]+", "");
        pieces
            .computeIfAbsent(Arrays.asList(entry.position().step(), name), _ -> new ArrayList<>())
            .add(entry);
      }
    }
    return pieces.values().stream()
        .map(
            parts ->
                parts.size() == 1
                    ? LogicalTensor.of(parts.getFirst().name(), parts.getFirst().content(), parts)
                    : LogicalTensor.leftOut(parts.getFirst().name(), parts, "they are in pieces"))
        .toList();
  }

  private static boolean repeatsBackward(DividedRun run) {
    return run.entries().stream()
        .anyMatch(each -> each.provenance().role() == TensorRole.LOSS && each.name().contains("#"));
  }
}
