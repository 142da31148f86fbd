package dev.weir.intercept.virtualgpu.shake;

import dev.weir.schedule.CommandKey;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongConsumer;
import java.util.function.Predicate;
import java.util.stream.Collectors;

/**
 * Chooses when a dump copies a tensor. A copy on one of the program's streams would wait for work,
 * and so hide races, or would itself race with another stream. So a snapshot is on no stream and
 * delays nothing. It is taken as soon as the earlier commands that use its memory have ended, and
 * in any case before a later one overwrites that. In a correct program it then holds what it holds
 * in program order.
 */
final class Snapshots {
  private record Request(long gate, CommandKey.Span memory, Set<CommandBatch> awaited) {}

  private final LongConsumer gates;
  private final Set<CommandBatch> unfinished = new HashSet<>();
  private final List<Request> requests = new ArrayList<>();

  Snapshots(LongConsumer gates) {
    this.gates = gates;
  }

  /** The process copies these bytes when the gate opens, and before it acts on any later gate. */
  void request(long gate, long address, long bytes) {
    CommandKey.Span anyUse = CommandLabels.span(address, bytes, true);
    Set<CommandBatch> awaited =
        unfinished.stream()
            .filter(batch -> !batch.hasKnownAccesses || batch.conflictsWith(anyUse))
            .collect(Collectors.toCollection(HashSet::new));
    if (awaited.isEmpty()) {
      gates.accept(gate);
    } else {
      requests.add(new Request(gate, CommandLabels.span(address, bytes, false), awaited));
    }
  }

  void onEnqueued(CommandBatch batch) {
    unfinished.add(batch);
  }

  void beforeStart(CommandBatch batch) {
    takeIf(request -> !request.awaited.contains(batch) && batch.conflictsWith(request.memory));
  }

  void onFinished(CommandBatch batch) {
    unfinished.remove(batch);
    requests.forEach(request -> request.awaited.remove(batch));
    takeIf(request -> request.awaited.isEmpty());
  }

  private void takeIf(Predicate<Request> isDue) {
    requests.removeIf(
        request -> {
          boolean due = isDue.test(request);
          if (due) {
            gates.accept(request.gate);
          }
          return due;
        });
  }
}
