package dev.weir.run.shake;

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
 * The findings of program order that another schedule could turn round, in the order of their
 * seeds.
 */
final class Races {
  private final Map<SchedulePlan.Race, Finding> known = new LinkedHashMap<>();
  private final Set<SchedulePlan.Race> reversed = new HashSet<>();

  private final Set<Set<Integer>> inProgramOrder = new HashSet<>();
  private boolean tooMany;

  Races(Trial inOrder) {
    for (Finding finding : in(inOrder)) {
      inProgramOrder.add(sides(finding));
      if (known.size() < SchedulePlan.MAX_RACES) {
        known.putIfAbsent(raceOf(finding), finding);
      }
      tooMany |= !known.containsKey(raceOf(finding));
    }
  }

  /** Whether some have no seed. */
  boolean areTooMany() {
    return tooMany;
  }

  List<SchedulePlan.Race> all() {
    return List.copyOf(known.keySet());
  }

  void note(Trial trial) {
    List<SchedulePlan.Race> all = all();
    trial.reversed().forEach(index -> reversed.add(all.get(index)));
  }

  /** Those that some schedule has turned round, or those that none has. */
  List<Finding> reversed(boolean wanted) {
    return known.entrySet().stream()
        .filter(each -> reversed.contains(each.getKey()) == wanted)
        .map(Map.Entry::getValue)
        .toList();
  }

  /** The races that a run turned round, its seed's own first; and then those that only it had. */
  List<Finding> behind(Trial trial) {
    List<Finding> findings = List.copyOf(known.values());
    var behind = new LinkedHashSet<Finding>();
    // A program that dies of its seed's race may do so before the later side has ended.
    if (trial.seed() <= findings.size()
        && (trial.reversed().contains((int) trial.seed() - 1)
            || !trial.outcome().exitStatus().succeeded())) {
      behind.add(findings.get((int) trial.seed() - 1));
    }
    trial.reversed().forEach(index -> behind.add(findings.get(index)));
    behind.addAll(newIn(trial));
    return List.copyOf(behind);
  }

  /** Either side may be the first that a run sees, so they are told apart without their order. */
  List<Finding> newIn(Trial trial) {
    var seen = new HashSet<>(inProgramOrder);
    return in(trial).stream().filter(finding -> seen.add(sides(finding))).toList();
  }

  private static List<Finding> in(Trial trial) {
    return trial.outcome().traces().stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(finding -> ScheduleSearch.canReverse(finding))
        .sorted(Comparator.comparing(Finding::severity))
        .toList();
  }

  private static Set<Integer> sides(Finding finding) {
    return Set.copyOf(List.of(key(finding.call()), key(Objects.requireNonNull(finding.other()))));
  }

  /** What an allocation waits for is all that its stream was given before. */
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
