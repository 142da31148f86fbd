package dev.weir.runtime.shake;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;

/** Notices when the later side of a race ends before an earlier one has started. */
final class Reversals {
  private final List<Plan.Race> races;
  private final Journal journal;

  /** For each race, the commands of its earlier side that have not started, oldest first. */
  private final List<SequencedSet<Task>> waiting = new ArrayList<>();

  Reversals(List<Plan.Race> races, Journal journal) {
    this.races = races;
    this.journal = journal;
    races.forEach(_ -> waiting.add(new LinkedHashSet<>()));
  }

  void given(Task task) {
    for (int i = 0; i < races.size(); i++) {
      if (races.get(i).startsWith(task.tag)) {
        waiting.get(i).add(task);
      }
    }
  }

  void starts(Task task) {
    waiting.forEach(earlier -> earlier.remove(task));
  }

  void ends(Task task) {
    for (int i = 0; i < races.size(); i++) {
      SequencedSet<Task> earlier = waiting.get(i);
      if (!earlier.isEmpty()
          && earlier.getFirst().number < task.number
          && task.tag.keys().contains(races.get(i).later())) {
        journal.note(Journal.Fact.REVERSED, i);
      }
    }
  }
}
