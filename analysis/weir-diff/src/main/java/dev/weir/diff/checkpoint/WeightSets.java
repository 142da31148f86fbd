package dev.weir.diff.checkpoint;

import dev.weir.diff.checkpoint.Weight.Basis;
import dev.weir.diff.parallel.OrderedExecutor;
import java.io.IOException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The tensors of both sides, each in its file's order. */
final class WeightSets {
  final List<Weight> expected;
  final List<Weight> actual;

  private final OrderedExecutor executor;
  private final Set<WeightRole> sharedRoles;
  private final boolean bothHaveAverages;

  WeightSets(List<Weight> expected, List<Weight> actual, OrderedExecutor executor) {
    this.expected = expected;
    this.actual = actual;
    this.executor = executor;
    sharedRoles = rolesOf(expected);
    sharedRoles.retainAll(rolesOf(actual));
    bothHaveAverages =
        Stream.of(expected, actual)
            .allMatch(side -> side.stream().anyMatch(each -> each.name.namesAverage()));
  }

  /** The tensors of one side that may still be paired by their values. */
  static List<Weight> candidates(List<Weight> side) {
    return side.stream()
        .filter(each -> each.isFree() && each.entry.isReadable() && !each.excluded)
        .toList();
  }

  Stream<Weight> all() {
    return Stream.concat(expected.stream(), actual.stream());
  }

  /** The expected tensors that have a partner. */
  List<Weight> paired() {
    return expected.stream().filter(each -> !each.isFree()).toList();
  }

  List<Weight> pairedBy(Basis basis) {
    return expected.stream().filter(each -> each.isPairedBy(basis)).toList();
  }

  /** Whether two names give different roles, one of which has a better match. */
  boolean haveOtherRoles(Weight one, Weight other) {
    for (WeightRole own : one.roles) {
      for (WeightRole theirs : other.roles) {
        if (own != theirs
            && own.group == theirs.group
            && (sharedRoles.contains(own) || sharedRoles.contains(theirs))) {
          return true;
        }
      }
    }
    return bothHaveAverages && one.name.namesAverage() != other.name.namesAverage();
  }

  /** Takes the samples that some tensors still lack, in parallel. */
  void sample(Stream<Weight> weights) throws IOException {
    List<Weight> lacking =
        weights.filter(each -> each.sample == null && each.entry.isReadable()).distinct().toList();
    List<GridSample> samples =
        executor.map(lacking.size(), index -> GridSample.of(lacking.get(index).values()));
    for (int i = 0; i < lacking.size(); i++) {
      lacking.get(i).sample = samples.get(i);
    }
  }

  private static Set<WeightRole> rolesOf(List<Weight> side) {
    Set<WeightRole> roles = EnumSet.noneOf(WeightRole.class);
    side.forEach(each -> roles.addAll(each.roles));
    return roles;
  }
}
