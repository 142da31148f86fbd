package dev.weir.diff.explain;

import dev.weir.diff.explain.SuspectContext.Run;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Recognises modules that ran in another order. Independent modules may do so harmlessly, so the
 * order is named only where the suspect shows its effect.
 */
final class ModuleOrder {
  private static final int MAX_NAMED = 6;

  private ModuleOrder() {}

  /** The order of the modules whose outputs the suspect holds in another arrangement. */
  static Optional<String> ofSources(SuspectContext context) {
    List<Difference> outputs =
        context.sources(Run.EXPECTED).stream().filter(ModuleOrder::isOutput).toList();
    return describe(outputs)
        .map(order -> order + ", as when a program iterates over a set, whose order varies");
  }

  /** The order of the suspect's module and one that feeds it in only one of the runs. */
  static Optional<String> ofChain(SuspectContext context) {
    Difference suspect = context.suspect;
    if (suspect.expected() == null || suspect.expected().provenance().role() != TensorRole.INPUT) {
      return Optional.empty();
    }
    String module = suspect.expected().provenance().module();
    List<Difference> expected = context.sources(Run.EXPECTED);
    List<Difference> actual = context.sources(Run.ACTUAL);
    List<Difference> feeding =
        Stream.concat(expected.stream(), actual.stream())
            .filter(each -> isOutput(each) && expected.contains(each) != actual.contains(each))
            .toList();
    return context.tensors.stream()
        .dropWhile(each -> !each.position().equals(suspect.position()))
        .filter(each -> isOutput(each) && moduleOf(each).equals(module))
        .findFirst()
        .flatMap(own -> describe(Stream.concat(Stream.of(own), feeding.stream()).toList()));
  }

  private static Optional<String> describe(List<Difference> outputs) {
    List<String> expected = inOrder(outputs, Run.EXPECTED);
    List<String> actual = inOrder(outputs, Run.ACTUAL);
    if (expected.equals(actual)) {
      return Optional.empty();
    }
    int same = 0;
    while (expected.size() - same > MAX_NAMED && expected.get(same).equals(actual.get(same))) {
      same++;
    }
    return Optional.of(
        "the modules ran in another order: %s in the expected run, and %s in the actual run"
            .formatted(list(expected, same), list(actual, same)));
  }

  private static List<String> inOrder(List<Difference> outputs, Run run) {
    return outputs.stream()
        .sorted(
            Comparator.comparing(
                each -> Objects.requireNonNull(run.entryOf(each)), TensorEntry.ORDER))
        .map(ModuleOrder::moduleOf)
        .distinct()
        .toList();
  }

  private static String list(List<String> modules, int skipped) {
    return modules.stream()
        .skip(skipped)
        .limit(MAX_NAMED)
        .map(module -> "`" + module + "`")
        .collect(
            Collectors.joining(
                ", ",
                skipped > 0 ? "..., " : "",
                modules.size() > skipped + MAX_NAMED ? ", ..." : ""));
  }

  private static boolean isOutput(Difference pair) {
    return pair.isPaired()
        && provenanceOf(pair).role() == TensorRole.OUTPUT
        && provenanceOf(pair).module() != null;
  }

  private static String moduleOf(Difference output) {
    return Objects.requireNonNull(provenanceOf(output).module());
  }

  private static Provenance provenanceOf(Difference pair) {
    return Objects.requireNonNull(pair.expected()).provenance();
  }
}
