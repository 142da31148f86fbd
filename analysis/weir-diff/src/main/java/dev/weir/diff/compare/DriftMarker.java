package dev.weir.diff.compare;

import dev.weir.diff.replica.DriftFinder;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.ReplicaDrift;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes replicas that drift apart within either run a difference, even if both runs share it. */
record DriftMarker(List<ReplicaDrift> ofExpected, List<ReplicaDrift> ofActual) {
  static final DriftMarker NONE = new DriftMarker(List.of(), List.of());

  static DriftMarker of(TensorSet expected, TensorSet actual) throws IOException {
    return new DriftMarker(DriftFinder.find(expected), DriftFinder.find(actual));
  }

  List<Difference> mark(List<Difference> differences) {
    var marked = new ArrayList<>(differences);
    ofActual.forEach(drift -> mark(marked, drift, Difference::actual, "actual"));
    ofExpected.forEach(drift -> mark(marked, drift, Difference::expected, "expected"));
    return marked;
  }

  /** A note for each drift, since the runs may diverge before it. */
  List<String> notes() {
    var notes = new ArrayList<String>();
    ofActual.forEach(drift -> notes.add(describe(drift, "actual")));
    ofExpected.stream()
        .filter(drift -> !ofActual.contains(drift))
        .forEach(drift -> notes.add(describe(drift, "expected")));
    return notes;
  }

  /** Marks the odd ranks' tensors, or else the one that was joined from all ranks. */
  private static void mark(
      List<Difference> differences,
      ReplicaDrift drift,
      Function<Difference, @Nullable TensorEntry> side,
      String run) {
    var all = new ArrayList<Integer>();
    var odd = new ArrayList<Integer>();
    for (int i = 0; i < differences.size(); i++) {
      TensorEntry entry = differences.get(i).isPaired() ? side.apply(differences.get(i)) : null;
      if (entry != null
          && entry.name().equals(drift.tensor())
          && Objects.equals(entry.position().step(), drift.step())) {
        all.add(i);
        Integer rank = entry.position().rank();
        if (rank != null && drift.ranks().contains(rank)) {
          odd.add(i);
        }
      }
    }
    for (int i : odd.isEmpty() ? all : odd) {
      Difference old = differences.get(i);
      if (old.verdict().agrees()) {
        Difference.Outcome outcome = old.outcome().asInconsistent(describe(drift, run));
        differences.set(
            i,
            new Difference(
                old.position(), old.expected(), old.actual(), outcome, old.inferences()));
      }
    }
  }

  private static String describe(ReplicaDrift drift, String run) {
    return "in the " + run + " run, " + drift.describe();
  }
}
