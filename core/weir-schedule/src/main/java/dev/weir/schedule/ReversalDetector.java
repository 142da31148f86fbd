package dev.weir.schedule;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/** Detects that a race was reversed: its later command ended before an earlier one had started. */
final class ReversalDetector {
  private static final int MAX_COMPARED = 2_000;

  private final BitSet noted = new BitSet();
  private final List<SchedulePlan.Race> races;
  private final ScheduleLog log;

  /** For each race, the commands of its earlier side that have not started, oldest first. */
  private final List<SequencedSet<ScheduledCommand>> waiting = new ArrayList<>();

  ReversalDetector(List<SchedulePlan.Race> races, ScheduleLog log) {
    this.races = races;
    this.log = log;
    races.forEach(_ -> waiting.add(new LinkedHashSet<>()));
  }

  void enqueued(ScheduledCommand command) {
    for (int i = 0; i < races.size(); i++) {
      if (races.get(i).startsWith(command.key)) {
        waiting.get(i).add(command);
      }
    }
  }

  void starts(ScheduledCommand command) {
    waiting.forEach(earlier -> earlier.remove(command));
  }

  /**
   * Logs the races that a command has reversed by ending. Returns the commands of the {@code
   * wanted} race that it has overtaken and shares memory with.
   */
  List<ScheduledCommand> ends(ScheduledCommand command, int wanted) {
    List<ScheduledCommand> overtaken = List.of();
    for (int i = 0; i < races.size(); i++) {
      if (command.key.keys().contains(races.get(i).later()) && (i == wanted || !noted.get(i))) {
        boolean bySpans =
            !command.key.spans().isEmpty() && races.get(i).earlier() != SchedulePlan.Race.ANY;
        List<ScheduledCommand> passed =
            waiting.get(i).reversed().stream()
                .filter(earlier -> earlier.number < command.number)
                .limit(MAX_COMPARED)
                .filter(earlier -> !bySpans || earlier.key.conflictsWith(command.key))
                .toList();
        if (!passed.isEmpty()) {
          noted.set(i);
          log.note(ScheduleLog.Fact.REVERSED, i);
        }
        // The host makes its access only after the pause that follows its call.
        overtaken =
            i == wanted && bySpans && command.behavior != ScheduledCommand.Behavior.HOST_CALL
                ? passed
                : overtaken;
      }
    }
    return overtaken;
  }
}
