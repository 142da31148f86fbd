package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** What one process dumped in one step, in each of two runs. */
public final class StepPair {
  /** A step and a rank, as far as they must be equal for two tensors to be paired. */
  public record Scope(@Nullable Integer step, @Nullable Integer rank) {}

  /** A process, which keeps its models from step to step. */
  record Dumper(@Nullable Integer rank, String prefix) {}

  private record Key(@Nullable Integer step, Dumper dumper) {}

  final Dumper dumper;
  final StepTensors expected;
  final StepTensors actual;

  private StepPair(Dumper dumper, StepTensors expected, StepTensors actual) {
    this.dumper = dumper;
    this.expected = expected;
    this.actual = actual;
  }

  /** The steps that both runs have, in order. Tensors with no values of their own are left out. */
  public static List<StepPair> of(
      List<TensorEntry> expected,
      Function<TensorEntry, Scope> expectedScope,
      List<TensorEntry> actual,
      Function<TensorEntry, Scope> actualScope) {
    Map<Key, List<TensorEntry>> actualSteps = split(actual, actualScope);
    var steps = new ArrayList<StepPair>();
    split(expected, expectedScope)
        .forEach(
            (key, entries) -> {
              List<TensorEntry> others = actualSteps.get(key);
              if (others != null) {
                steps.add(
                    new StepPair(key.dumper, new StepTensors(entries), new StepTensors(others)));
              }
            });
    return steps;
  }

  private static Map<Key, List<TensorEntry>> split(
      List<TensorEntry> entries, Function<TensorEntry, Scope> scopeOf) {
    var steps = new LinkedHashMap<Key, List<TensorEntry>>();
    for (TensorEntry entry : entries) {
      if (hasPlainValues(entry)) {
        Scope scope = scopeOf.apply(entry);
        var dumper = new Dumper(scope.rank, entry.processPrefix());
        steps.computeIfAbsent(new Key(scope.step, dumper), _ -> new ArrayList<>()).add(entry);
      }
    }
    return steps;
  }

  static boolean hasPlainValues(TensorEntry entry) {
    return entry.content() instanceof TensorEntry.Statistics
        || (entry.content() instanceof TensorEntry.Elements elements && elements.keys() == null);
  }
}
