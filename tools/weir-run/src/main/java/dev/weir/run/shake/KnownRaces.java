package dev.weir.run.shake;

import dev.weir.results.shake.ReversibleFindings;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.schedule.CommandKey;
import dev.weir.schedule.SchedulePlan;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * The races that were reported in program order. The race at index {@code i} has the seed {@code i
 * + 1}, whose schedule tries to reverse it.
 */
final class KnownRaces {
  private final Map<SchedulePlan.Race, Finding> known = new LinkedHashMap<>();
  private final Set<SchedulePlan.Race> reversed = new HashSet<>();

  private final Set<Set<Integer>> inProgramOrder = new HashSet<>();
  private boolean tooMany;

  KnownRaces(Trial programOrder) {
    for (Finding finding : reversibleIn(programOrder)) {
      inProgramOrder.add(commandKeys(finding));
      if (known.size() < SchedulePlan.MAX_RACES) {
        known.putIfAbsent(raceOf(finding), finding);
      }
      tooMany |= !known.containsKey(raceOf(finding));
    }
  }

  /** Whether there are more races than a plan can hold, so that some have no seed. */
  boolean areTooMany() {
    return tooMany;
  }

  List<SchedulePlan.Race> all() {
    return List.copyOf(known.keySet());
  }

  void recordReversals(Trial trial) {
    List<SchedulePlan.Race> all = all();
    trial.reversed().forEach(index -> reversed.add(all.get(index)));
  }

  /** The races that some schedule has reversed. */
  List<Finding> reversed() {
    return select(true);
  }

  List<Finding> neverReversed() {
    return select(false);
  }

  private List<Finding> select(boolean wanted) {
    return known.entrySet().stream()
        .filter(each -> reversed.contains(each.getKey()) == wanted)
        .map(Map.Entry::getValue)
        .toList();
  }

  /** The races that a run reversed, its seed's own first; and then those that only it had. */
  List<Finding> suspectsIn(Trial trial) {
    List<Finding> findings = List.copyOf(known.values());
    var suspects = new LinkedHashSet<Finding>();
    // A program that dies of its seed's race may do so before the later side has ended.
    if (trial.seed() <= findings.size()
        && (trial.reversed().contains((int) trial.seed() - 1) || !trial.exitStatus().succeeded())) {
      suspects.add(findings.get((int) trial.seed() - 1));
    }
    trial.reversed().forEach(index -> suspects.add(findings.get(index)));
    suspects.addAll(newIn(trial));
    return List.copyOf(suspects);
  }

  /** The races that a run has and program order has not. */
  List<Finding> newIn(Trial trial) {
    var seen = new HashSet<>(inProgramOrder);
    return reversibleIn(trial).stream().filter(finding -> seen.add(commandKeys(finding))).toList();
  }

  private static List<Finding> reversibleIn(Trial trial) {
    return trial.outcome().traces().stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(ReversibleFindings::includes)
        .sorted(Comparator.comparing(Finding::severity))
        .toList();
  }

  /** The scheduler's keys for a race's two commands. A run may see either of them first. */
  private static Set<Integer> commandKeys(Finding finding) {
    return Set.copyOf(List.of(key(finding.call()), key(Objects.requireNonNull(finding.other()))));
  }

  /** An allocation waits for everything that was enqueued on its stream before it. */
  private static SchedulePlan.Race raceOf(Finding finding) {
    Call earlier = Objects.requireNonNull(finding.other());
    return new SchedulePlan.Race(
        CommandKey.key(earlier.stream(), List.of()),
        earlier.action().equals("alloc") ? SchedulePlan.Race.ANY : key(earlier),
        key(finding.call()));
  }

  private static int key(Call call) {
    boolean isCommand = call.stream() != null && !call.action().equals("free");
    return CommandKey.key(isCommand ? call.name() : null, call.site());
  }
}
