package dev.weir.diff.explain;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A suspect tensor, with the other tensors and the set-up differences that came before it. */
final class SuspectContext {
  /** One of the two runs. */
  enum Run {
    EXPECTED("the expected run"),
    ACTUAL("the actual run");

    final String title;

    Run(String title) {
      this.title = title;
    }

    @Nullable TensorEntry entryOf(Difference pair) {
      return this == EXPECTED ? pair.expected() : pair.actual();
    }
  }

  private record Key(Run run, @Nullable Integer step, String name) {}

  final Difference suspect;

  /** The tensors of the suspect's rank, in execution order. */
  final List<Difference> tensors;

  private final List<SetupDifference> setup;
  private final Map<Key, Difference> byName = new HashMap<>();

  SuspectContext(Difference suspect, List<Difference> aligned, List<SetupDifference> setup) {
    this.suspect = suspect;
    Integer step = suspect.position().step();
    this.setup =
        setup.stream()
            .filter(each -> step == null || each.step() == null || each.step() <= step)
            .toList();
    tensors =
        aligned.stream()
            .filter(each -> Objects.equals(each.position().rank(), suspect.position().rank()))
            .toList();
    for (Difference each : tensors) {
      for (Run run : Run.values()) {
        TensorEntry entry = run.entryOf(each);
        if (entry != null) {
          byName.putIfAbsent(new Key(run, entry.position().step(), entry.name()), each);
        }
      }
    }
  }

  /** The set-up differences of one kind that began no later than the suspect's step. */
  Stream<SetupDifference> differences(SetupDifference.Kind kind) {
    return setup.stream().filter(each -> each.kind() == kind);
  }

  /** The tensor that has a name in one run, some steps before the suspect's. */
  @Nullable TensorEntry entry(Run run, int stepsBefore, String name) {
    TensorEntry own = run.entryOf(suspect);
    Integer step = (own == null ? suspect.position() : own.position()).step();
    Difference found = step == null ? null : byName.get(new Key(run, step - stepsBefore, name));
    return found == null ? null : run.entryOf(found);
  }

  /**
   * How one run computed the suspect: its own lineage, and those of the dumped operators before it
   * that do not agree with the other run's. Empty if the dump does not say.
   */
  List<Lineage> lineages(Run run) {
    var lineages = new ArrayList<Lineage>();
    var pending = new ArrayDeque<>(List.of(suspect));
    Set<Difference> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    while (!pending.isEmpty()) {
      TensorEntry entry = run.entryOf(pending.remove());
      Lineage lineage = entry == null ? null : entry.provenance().lineage();
      if (lineage != null) {
        lineages.add(lineage);
        sourcesOf(run, lineage)
            .filter(each -> isUnsettledOperator(each) && seen.add(each))
            .forEach(pending::add);
      }
    }
    return lineages;
  }

  /** The dumped tensors from which those lineages start. */
  List<Difference> sources(Run run) {
    return lineages(run).stream()
        .flatMap(lineage -> sourcesOf(run, lineage))
        .filter(each -> !isUnsettledOperator(each))
        .toList();
  }

  private Stream<Difference> sourcesOf(Run run, Lineage lineage) {
    return lineage.sources().stream()
        .flatMap(each -> Stream.ofNullable(byName.get(new Key(run, each.step(), each.name()))));
  }

  private static boolean isUnsettledOperator(Difference pair) {
    return pair.provenanceEntry().provenance().isOperator()
        && pair.verdict() != Verdict.IDENTICAL
        && pair.verdict() != Verdict.CLOSE;
  }

  /** A difference's two values, and its step if that is not the suspect's. */
  String values(SetupDifference difference, UnaryOperator<String> format) {
    Integer step = difference.step();
    return "%s in the expected run and %s in the actual run%s"
        .formatted(
            format.apply(String.valueOf(difference.expected())),
            format.apply(String.valueOf(difference.actual())),
            step == null || step.equals(suspect.position().step()) ? "" : " (step " + step + ")");
  }
}
