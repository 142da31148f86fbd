package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** {@code cl_khr_command_buffer}: work is kept as it is recorded, and traced at each enqueue. */
final class CommandBufferCalls {
  /**
   * A recorded command.
   *
   * @param queue its place among the buffer's queues
   * @param after the earlier steps that it waits for, by its sync points or behind a barrier
   */
  private record Step(MemoryEffects work, int queue, List<Integer> after) {}

  private static final class Recorded extends RefCounted {
    final List<QueueObject> queues;
    final List<Step> steps = new ArrayList<>();
    final Map<Long, Integer> syncPoints = new HashMap<>();

    /** The last barrier on each queue. */
    final Map<Integer, Integer> barriers = new HashMap<>();

    Recorded(List<QueueObject> queues) {
      this.queues = queues;
      queues.forEach(QueueObject::hold);
    }

    @Override
    void end(Origin origin) {
      steps.forEach(step -> step.work.drop());
      steps.clear();
      queues.forEach(QueueObject::drop);
    }
  }

  private final CallDispatcher calls;
  private final TraceBuilder out;
  private final QueueCalls queues;
  private final EventCalls events;
  private final EnqueueCalls commands;
  private final CommandSerializer turns;
  private final HandleTable<Recorded> table;
  private boolean doubted;

  CommandBufferCalls(
      CallDispatcher calls,
      TraceBuilder out,
      QueueCalls queues,
      EventCalls events,
      EnqueueCalls commands,
      CommandSerializer turns) {
    this.calls = calls;
    this.out = out;
    this.queues = queues;
    this.events = events;
    this.commands = commands;
    this.turns = turns;
    table = new HandleTable<>(calls, "CommandBufferKHR", 0);
    calls.on(
        "clCreateCommandBufferKHR",
        call -> {
          var recorded = new Recorded(readQueues(call));
          table.add(call.in().word(), recorded);
        });
    calls.on("clCommandBarrierWithWaitListKHR", call -> record(call, null));
    calls.around("clEnqueueCommandBufferKHR", this::enqueue);
  }

  /** Handles {@code clCommand<name>KHR}. */
  void add(String name, CommandDecoder reader) {
    calls.on("clCommand" + name + "KHR", call -> record(call, reader));
  }

  /** Recorded commands may have been changed, so from now on their accesses are guesses. */
  void doubt() {
    doubted = true;
  }

  void endAtExit(boolean leaksCount) {
    table.endAtExit(leaksCount);
  }

  private List<QueueObject> readQueues(RecordedCall call) {
    var found = new ArrayList<QueueObject>();
    for (long handle : call.in().list()) {
      found.add(queues.find(handle, call));
    }
    return found;
  }

  /** With no reader it is a barrier. */
  private void record(RecordedCall call, @Nullable CommandDecoder reader) {
    Recorded recorded = table.find(call.in().word());
    if (recorded == null) {
      return;
    }
    int queue = Math.max(0, recorded.queues.indexOf(queues.table.find(call.in().word())));
    MemoryEffects work =
        reader == null ? new MemoryEffects(call) : reader.read(call, recorded.queues.get(queue));
    work.hold();
    int index = recorded.steps.size();
    int barrier = recorded.barriers.getOrDefault(queue, -1);
    var after = new ArrayList<Integer>(barrier < 0 ? List.of() : List.of(barrier));
    long[] points = call.in().list();
    for (long point : points) {
      Integer step = recorded.syncPoints.get(point);
      if (step != null) {
        after.add(step);
      } else {
        doubt();
      }
    }
    if (reader == null) {
      for (int i = barrier + 1; i < index && points.length == 0; i++) {
        if (recorded.steps.get(i).queue == queue) {
          after.add(i);
        }
      }
      recorded.barriers.put(queue, index);
    }
    for (long own : call.in().list()) {
      recorded.syncPoints.put(own, index);
    }
    recorded.steps.add(new Step(work, queue, after));
  }

  private void enqueue(RecordedCall call, CallDispatcher.Entry entry) {
    List<QueueObject> given = readQueues(call);
    Recorded recorded = table.find(call.in().word());
    List<EventObject> waits = events.read(call);
    if (recorded == null || (!given.isEmpty() && given.size() != recorded.queues.size())) {
      out.unknown("a command buffer", call);
      out.assumeAllComplete(call.origin());
      turns.stopTaking();
      turns.withdraw(entry);
      return;
    }
    List<QueueObject> used = given.isEmpty() ? recorded.queues : given;
    boolean inOrder = used.size() == 1 && used.getFirst().inOrder;
    var parts = new ArrayList<EnqueuedCommand>();
    var all = new ArrayList<>(waits);
    for (Step step : recorded.steps) {
      var after = new ArrayList<>(waits);
      MemoryEffects work = step.work.replayed(both(step.work.origin, call.origin()), doubted);
      if (!inOrder) {
        step.after.forEach(earlier -> after.add(parts.get(earlier).signal(out)));
      }
      var part = new EnqueuedCommand(used.get(step.queue), work, after);
      parts.add(part);
      if (!inOrder) {
        all.add(part.signal(out));
      }
    }
    var whole = new EnqueuedCommand(used.getFirst(), new MemoryEffects(call), all);
    turns.enter(entry, whole, parts.stream().map(part -> part.work).toList());
    commands.enter(entry, whole, parts, null);
  }

  /** The line that recorded a command, as if the enqueue had called it. */
  private static Origin both(Origin recorded, Origin enqueued) {
    var frames = new ArrayList<>(recorded.site().subList(0, Math.min(1, recorded.site().size())));
    frames.addAll(enqueued.site());
    return new Origin(frames, null, Origin.NO_TIME);
  }
}
