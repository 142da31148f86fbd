package dev.weir.run;

import dev.weir.base.text.Units;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Finds the module or tensor that a step dumped so often that it swamps the dump. */
final class RepeatedDumps {
  private static final int MIN_REPEATS = 200;

  /** A module explains its operators' repeats, and an outer module those of its children. */
  private static final Comparator<Repeat> TELLS_MORE =
      Comparator.comparing((Repeat repeat) -> !repeat.entry.provenance().isOperator())
          .thenComparingLong(Repeat::count)
          .thenComparingInt(repeat -> -repeat.entry.name().length());

  private record Repeat(IndexEntry entry, long count, int step) {}

  private @Nullable Repeat most;
  private boolean hasOperators;

  void add(DumpLayout.StepFolder place, IndexEntry entry) {
    TensorRole role = entry.provenance().role();
    hasOperators |= role == TensorRole.OPERATOR;
    if (role == null || role == TensorRole.OUTPUT || role == TensorRole.OPERATOR) {
      var repeat = new Repeat(entry, UniqueNames.counterOf(entry.name()), place.step());
      if (repeat.count >= MIN_REPEATS && (most == null || TELLS_MORE.compare(repeat, most) > 0)) {
        most = repeat;
      }
    }
  }

  /** Says what was repeated how often, and how to leave it out. */
  Optional<String> note() {
    if (most == null) {
      return Optional.empty();
    }
    String when = Units.groupedCount(most.count, "time") + " in step " + most.step;
    String module = most.entry.provenance().module();
    if (most.entry.provenance().role() != TensorRole.OUTPUT || module == null) {
      String name = UniqueNames.withoutSuffixes(most.entry.name());
      return Optional.of(
          "`%s` was dumped %s; to leave it out, add %s"
              .formatted(name, when, excluding(List.of(name))));
    }
    List<String> patterns =
        (hasOperators ? Stream.of("input*", "output*", "aten::*") : Stream.of("input*", "output*"))
            .map(kind -> (module.isEmpty() ? "*" : module + ".*") + kind)
            .toList();
    return Optional.of(
        "%s was called %s, and every call was dumped; to keep only its parameters and their gradients, add %s"
            .formatted(
                module.isEmpty() ? "the model" : "module `" + module + "`",
                when,
                excluding(patterns)));
  }

  private static String excluding(List<String> patterns) {
    return patterns.stream()
        .map(pattern -> "--dump-exclude '" + pattern.replace("'", "'\\''") + "'")
        .collect(Collectors.joining(" "));
  }
}
