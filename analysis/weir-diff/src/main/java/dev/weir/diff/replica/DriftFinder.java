package dev.weir.diff.replica;

import dev.weir.diff.replica.RankStep.Progress;
import dev.weir.diff.result.ReplicaDrift;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/** Finds the first point at which the replicas on each mesh of a run drift apart. */
public final class DriftFinder {
  private record ParameterId(String name, ReplicaSet replicas) {}

  /** The replicas of one parameter, by rank, before or after the update of one step. */
  private record Point(Progress progress, boolean after, List<DumpedReplica> replicas) {
    ParameterId id() {
      return new ParameterId(replicas.getFirst().name(), replicas.getFirst().replicas());
    }

    TensorEntry tensorOf(DumpedReplica replica) {
      return Objects.requireNonNull(after ? replica.after() : replica.before());
    }
  }

  private final ReplicaMeter meter = new ReplicaMeter();

  /** In the order of the run. */
  private final List<Point> points = new ArrayList<>();

  private final Map<ParameterId, List<Point>> histories = new HashMap<>();

  private DriftFinder(TensorSet run) {
    RankStep.alignedIn(run).forEach(this::addStep);
  }

  /** At most one for each mesh, since all else that follows on it is a consequence. */
  public static List<ReplicaDrift> find(TensorSet run) throws IOException {
    try {
      return new DriftFinder(run).find();
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private void addStep(Progress progress, List<RankStep> steps) {
    var byParameter = new LinkedHashMap<ParameterId, List<DumpedReplica>>();
    steps.stream()
        .sorted(Comparator.comparingInt(RankStep::rank))
        .flatMap(step -> step.replicas().stream())
        .forEach(
            each ->
                byParameter
                    .computeIfAbsent(
                        new ParameterId(each.name(), each.replicas()), _ -> new ArrayList<>())
                    .add(each));
    var found = new ArrayList<Point>();
    for (boolean after : List.of(false, true)) {
      for (List<DumpedReplica> replicas : byParameter.values()) {
        List<DumpedReplica> dumped =
            replicas.stream()
                .filter(each -> (after ? each.after() : each.before()) != null)
                .toList();
        if (dumped.size() > 1) {
          found.add(new Point(progress, after, dumped));
        }
      }
    }
    boolean startsEqual = found.stream().allMatch(point -> point.after || isEqual(point));
    if (startsEqual || steps.stream().noneMatch(RankStep::mayMissUpdates)) {
      points.addAll(found);
      found.forEach(
          point -> histories.computeIfAbsent(point.id(), _ -> new ArrayList<>()).add(point));
    }
  }

  private List<ReplicaDrift> find() {
    var drifts = new ArrayList<ReplicaDrift>();
    var reported = new HashSet<List<Object>>();
    for (Point point : points) {
      List<Object> mesh = point.id().replicas.meshKey();
      if (!reported.contains(mesh) && !isEqual(point)) {
        List<Point> history = Objects.requireNonNull(histories.get(point.id()));
        Optional<ReplicaDrift> drift =
            isAveraged(history) || isOutOfStep(history) ? Optional.empty() : judge(point, history);
        if (drift.isPresent()) {
          drifts.add(drift.get());
          reported.add(mesh);
        }
      }
    }
    return drifts;
  }

  private Optional<ReplicaDrift> judge(Point point, List<Point> history) {
    var rule = new DriftRule(meter, point.progress.updates());
    boolean wereEqual = followsEqualUpdate(point, history);
    List<List<DumpedReplica>> sides =
        sides(
            point,
            (one, other) ->
                point.after
                    ? rule.apartAfter(one, other)
                    : rule.apartBefore(one, other, wereEqual));
    if (sides.size() < 2) {
      return Optional.empty();
    }
    boolean hasMajority = 2 * sides.getFirst().size() > point.replicas.size();
    List<Integer> majority = hasMajority ? ranksOf(sides.getFirst()) : List.of();
    Set<Integer> agreeing = Set.copyOf(majority);
    List<DumpedReplica> blamed =
        point.replicas.stream().filter(each -> !agreeing.contains(each.rank())).toList();
    DumpedReplica usual = sides.getFirst().getFirst();
    DumpedReplica odd = sides.get(1).getFirst();
    var causes = new DriftCauses(rule, usual, odd);
    TensorEntry tensor = point.tensorOf(blamed.getFirst());
    TensorEntry before = odd.before();
    return Optional.of(
        new ReplicaDrift(
            odd.name(),
            tensor.name(),
            blamed.getFirst().step().number(),
            ranksOf(blamed),
            majority,
            meter.distance(point.tensorOf(usual), point.tensorOf(odd)),
            otherUnequal(point),
            point.after ? causes.after() : causes.before(wereEqual),
            tensor.provenance().site(),
            before == null ? List.of() : before.provenance().site()));
  }

  /** The sets of replicas that agree, with the largest first. */
  private List<List<DumpedReplica>> sides(
      Point point, BiPredicate<DumpedReplica, DumpedReplica> apart) {
    var sides = new ArrayList<List<DumpedReplica>>();
    for (DumpedReplica replica : point.replicas) {
      sides.stream()
          .filter(side -> !apart.test(side.getFirst(), replica))
          .findFirst()
          .ifPresentOrElse(
              side -> side.add(replica), () -> sides.add(new ArrayList<>(List.of(replica))));
    }
    sides.sort(Comparator.comparingInt(side -> -side.size()));
    return sides;
  }

  /** Replicas that differ and are then equal again are being averaged, as in local SGD. */
  private boolean isAveraged(List<Point> history) {
    return history.stream()
        .dropWhile(this::isEqual)
        .anyMatch(
            point -> !point.after && isEqual(point) && followsLargeDifference(point, history));
  }

  /** Round-off may come and go by itself. */
  private boolean followsLargeDifference(Point point, List<Point> history) {
    Point earlier = Objects.requireNonNull(previous(point, history));
    TensorEntry first = earlier.tensorOf(earlier.replicas.getFirst());
    return earlier.replicas.stream()
        .anyMatch(each -> meter.differBeyondRounding(first, earlier.tensorOf(each), 0));
  }

  /** One rank may start with what another has later, if they began to count at different times. */
  private boolean isOutOfStep(List<Point> history) {
    Point start = history.getFirst();
    if (start.after || isEqual(start)) {
      return false;
    }
    var startByRank = new HashMap<Integer, String>();
    start.replicas.forEach(each -> startByRank.put(each.rank(), checksum(start, each)));
    Set<String> starts = Set.copyOf(startByRank.values());
    for (Point later : history.subList(1, history.size())) {
      for (DumpedReplica replica : later.replicas) {
        String value = checksum(later, replica);
        if (starts.contains(value) && !value.equals(startByRank.get(replica.rank()))) {
          return true;
        }
      }
    }
    return false;
  }

  private boolean followsEqualUpdate(Point point, List<Point> history) {
    Point earlier = previous(point, history);
    return earlier != null
        && earlier.after
        && earlier.progress.updates() + 1 == point.progress.updates()
        && isEqual(earlier);
  }

  private int otherUnequal(Point point) {
    return (int)
        points.stream()
            .filter(each -> each.progress.equals(point.progress) && each.after == point.after)
            .filter(each -> each.id().replicas.meshKey().equals(point.id().replicas.meshKey()))
            .filter(each -> !each.id().name.equals(point.id().name) && !isEqual(each))
            .map(each -> each.id().name)
            .distinct()
            .count();
  }

  private boolean isEqual(Point point) {
    String first = checksum(point, point.replicas.getFirst());
    return point.replicas.stream().allMatch(each -> checksum(point, each).equals(first));
  }

  private String checksum(Point point, DumpedReplica replica) {
    return meter.checksum(point.tensorOf(replica));
  }

  private static @Nullable Point previous(Point point, List<Point> history) {
    return history.stream()
        .takeWhile(each -> each.after != point.after || !each.progress.equals(point.progress))
        .reduce((_, next) -> next)
        .orElse(null);
  }

  private static List<Integer> ranksOf(List<DumpedReplica> replicas) {
    return replicas.stream().map(DumpedReplica::rank).toList();
  }
}
