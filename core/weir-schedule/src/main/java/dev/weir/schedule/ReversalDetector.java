package dev.weir.schedule;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/** Notices when the later side of a race ends before an earlier one has started. */
final class ReversalDetector {
  private static final int MOST_COMPARED = 2_000;

  private final BitSet noted = new BitSet();
  private final List<SchedulePlan.Race> races;
  private final ScheduleLog journal;

  /** For each race, the commands of its earlier side that have not started, oldest first. */
  private final List<SequencedSet<ScheduledCommand>> waiting = new ArrayList<>();

  ReversalDetector(List<SchedulePlan.Race> races, ScheduleLog journal) {
    this.races = races;
    this.journal = journal;
    races.forEach(_ -> waiting.add(new LinkedHashSet<>()));
  }

  void given(ScheduledCommand task) {
    for (int i = 0; i < races.size(); i++) {
      if (races.get(i).startsWith(task.tag)) {
        waiting.get(i).add(task);
      }
    }
  }

  void starts(ScheduledCommand task) {
    waiting.forEach(earlier -> earlier.remove(task));
  }

  /** Gives the commands of one race that this has overtaken, and shares memory with. */
  List<ScheduledCommand> ends(ScheduledCommand task, int wanted) {
    List<ScheduledCommand> overtaken = List.of();
    for (int i = 0; i < races.size(); i++) {
      if (task.tag.keys().contains(races.get(i).later()) && (i == wanted || !noted.get(i))) {
        boolean bySpans =
            !task.tag.spans().isEmpty() && races.get(i).earlier() != SchedulePlan.Race.ANY;
        List<ScheduledCommand> passed =
            waiting.get(i).reversed().stream()
                .filter(earlier -> earlier.number < task.number)
                .limit(MOST_COMPARED)
                .filter(earlier -> !bySpans || earlier.tag.conflictsWith(task.tag))
                .toList();
        if (!passed.isEmpty()) {
          noted.set(i);
          journal.note(ScheduleLog.Fact.REVERSED, i);
        }
        // The host makes its access only after the pause that follows its call.
        overtaken =
            i == wanted && bySpans && task.sort != ScheduledCommand.Sort.HOST_CALL
                ? passed
                : overtaken;
      }
    }
    return overtaken;
  }
}
