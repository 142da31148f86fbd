package dev.weir.results.flight;

import dev.weir.results.flight.FlightCall.State;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Turns one dump's entries into calls: one for each collective, each send and each receive. */
final class CallAssembler {
  private final List<FlightEntry> entries;
  private final State[] states;
  private final boolean whole;
  private final UnaryOperator<FlightOperation> intern;

  private final List<FlightCall> calls = new ArrayList<>();
  private final Map<FlightOperation, Long> completedTransfers = new HashMap<>();
  private final Set<CoverageGap> gaps = new HashSet<>();
  private final Set<String> misnumberedGroups = new HashSet<>();
  private final Map<String, Long> lastSeqs = new HashMap<>();

  /** For each group, how many of its collectives' numbers went to batches of sends and receives. */
  private final Map<String, Long> skippedSeqs = new HashMap<>();

  /**
   * Assembles the calls.
   *
   * @param whole whether the entries are all that the process has recorded
   * @param intern returns the shared copy of an operation
   */
  CallAssembler(
      List<FlightEntry> entries,
      State[] states,
      boolean whole,
      UnaryOperator<FlightOperation> intern) {
    this.entries = entries;
    this.states = states;
    this.whole = whole;
    this.intern = intern;
    var latestGroups = new HashMap<String, Long>();
    entries.forEach(entry -> latestGroups.merge(entry.group(), entry.localGroup(), Math::max));
    latestGroups.put("", 0L);
    for (int from = 0, to; from < entries.size(); from = to) {
      FlightEntry first = entries.get(from);
      to = from + 1;
      while (to < entries.size() && first.isLaunchedWith(entries.get(to))) {
        to++;
      }
      if (latestGroups.getOrDefault(first.group(), 0L) == first.localGroup()) {
        addLaunch(from, to);
      } else {
        gaps.add(first.group().isEmpty() ? CoverageGap.UNNAMED_GROUP : CoverageGap.EARLIER_GROUP);
      }
    }
  }

  List<FlightCall> calls() {
    return calls;
  }

  Map<FlightOperation, Long> completedTransfers() {
    return completedTransfers;
  }

  Set<CoverageGap> gaps() {
    return gaps;
  }

  /** The groups whose collectives' numbers cannot be compared with another rank's. */
  Set<String> misnumberedGroups() {
    return misnumberedGroups;
  }

  private void addLaunch(int from, int to) {
    FlightEntry last = entries.get(to - 1);
    FlightEntry end = last.endsBatch() ? last : null;
    List<FlightEntry> parts = entries.subList(from, end == null ? to : to - 1);
    List<FlightEntry> collectives =
        parts.stream().filter(part -> !part.transfer() && !part.endsBatch()).toList();
    long seq = number(last, !collectives.isEmpty());
    if (!collectives.isEmpty()) {
      addCollective(collectives, end, seq, from, states[to - 1]);
    }
    for (int i = from; i < from + parts.size(); i++) {
      if (entries.get(i).transfer()) {
        addTransfer(entries.get(i), from, states[end == null ? i : to - 1]);
      }
    }
  }

  /**
   * In older versions of PyTorch, a batch of sends and receives takes a collective's number,
   * although only some members make it. Such numbers are taken out again, which needs all the
   * entries.
   */
  private long number(FlightEntry entry, boolean collective) {
    Long previous = lastSeqs.put(entry.group(), entry.collectiveSeq());
    long before = previous != null ? previous : whole ? 0 : entry.collectiveSeq();
    if (!collective && entry.endsBatch() && entry.collectiveSeq() == before + 1) {
      skipSeq(entry.group());
    } else if (entry.collectiveSeq() < before) {
      misnumberedGroups.add(entry.group());
    }
    return entry.collectiveSeq() - skippedSeqs.getOrDefault(entry.group(), 0L);
  }

  private void skipSeq(String group) {
    skippedSeqs.merge(group, 1L, Long::sum);
    if (!whole) {
      misnumberedGroups.add(group);
    }
  }

  private void addCollective(
      List<FlightEntry> parts, @Nullable FlightEntry end, long seq, int launch, State state) {
    if (seq < 1) {
      misnumberedGroups.add(parts.getFirst().group());
      return;
    }
    FlightOperation operation = FlightOperation.ofCollective(parts, end);
    // The ring may have overwritten a batch's start, or the dump may have come before its end.
    boolean partial = end == null ? parts.size() > 1 : launch == 0 && !whole;
    if (partial) {
      operation = operation.withOperands(List.of(), List.of());
    }
    if (operation.kind() == Kind.OTHER && operation.name().equals(FlightOperation.UNNAMED)) {
      gaps.add(CoverageGap.UNNAMED_OPERATION);
    }
    calls.add(new FlightCall(intern.apply(operation), seq, launch, state));
  }

  private void addTransfer(FlightEntry entry, int launch, State state) {
    FlightOperation operation = FlightOperation.ofTransfer(entry);
    if (operation == null) {
      gaps.add(CoverageGap.UNKNOWN_PEER);
      return;
    }
    FlightOperation shared = intern.apply(operation);
    calls.add(new FlightCall(shared, 0, launch, state));
    if (state == State.COMPLETE) {
      completedTransfers.put(shared, entry.created());
    }
  }
}
