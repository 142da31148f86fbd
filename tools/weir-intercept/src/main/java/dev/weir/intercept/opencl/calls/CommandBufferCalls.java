package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.opencl.command.EnqueuedCommand;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Handles {@code cl_khr_command_buffer}. Commands are kept as they are recorded, and emitted at
 * each enqueue.
 */
final class CommandBufferCalls {
  /**
   * A recorded command.
   *
   * @param queue its index among the buffer's queues
   * @param after the earlier commands that it waits for, by its sync points or behind a barrier
   */
  private record RecordedCommand(MemoryEffects effects, int queue, List<Integer> after) {}

  private static final class CommandBufferObject extends RefCounted {
    final List<QueueObject> queues;
    final List<RecordedCommand> commands = new ArrayList<>();
    final Map<Long, Integer> syncPoints = new HashMap<>();

    /** The last barrier on each queue. */
    final Map<Integer, Integer> barriers = new HashMap<>();

    CommandBufferObject(List<QueueObject> queues) {
      this.queues = queues;
      queues.forEach(QueueObject::retainInternal);
    }

    @Override
    protected void onDestroy(Origin origin) {
      commands.forEach(recorded -> recorded.effects.releaseObjects());
      commands.clear();
      queues.forEach(QueueObject::releaseInternal);
    }
  }

  private final CallDispatcher calls;
  private final TraceBuilder trace;
  private final QueueCalls queues;
  private final EventCalls events;
  private final EnqueueCalls enqueues;
  private final CommandSerializer serializer;
  private final ObjectTable<CommandBufferObject> table;
  private boolean accessesAreGuesses;

  CommandBufferCalls(
      CallDispatcher calls,
      TraceBuilder trace,
      QueueCalls queues,
      EventCalls events,
      EnqueueCalls enqueues,
      CommandSerializer serializer) {
    this.calls = calls;
    this.trace = trace;
    this.queues = queues;
    this.events = events;
    this.enqueues = enqueues;
    this.serializer = serializer;
    table = new ObjectTable<>(calls, "CommandBufferKHR", 0);
    calls.on(
        "clCreateCommandBufferKHR",
        call -> {
          var buffer = new CommandBufferObject(readQueues(call));
          table.add(call.in().word(), buffer);
        });
    calls.on("clCommandBarrierWithWaitListKHR", call -> record(call, null));
    calls.onEntry("clEnqueueCommandBufferKHR", this::enqueue);
  }

  /** Handles {@code clCommand<name>KHR}. */
  void register(String name, CommandDecoder decoder) {
    calls.on("clCommand" + name + "KHR", call -> record(call, decoder));
  }

  /** Recorded commands may have been changed, so from now on their accesses are guesses. */
  void treatAccessesAsGuesses() {
    accessesAreGuesses = true;
  }

  void destroyAtExit(boolean reportsLeaks) {
    table.destroyAtExit(reportsLeaks);
  }

  private List<QueueObject> readQueues(RecordedCall call) {
    var found = new ArrayList<QueueObject>();
    for (long handle : call.in().list()) {
      found.add(queues.find(handle, call));
    }
    return found;
  }

  /** With no decoder it is a barrier. */
  private void record(RecordedCall call, @Nullable CommandDecoder decoder) {
    CommandBufferObject buffer = table.find(call.in().word());
    if (buffer == null) {
      return;
    }
    int queue = Math.max(0, buffer.queues.indexOf(queues.table.find(call.in().word())));
    MemoryEffects effects =
        decoder == null ? new MemoryEffects(call) : decoder.decode(call, buffer.queues.get(queue));
    effects.retainObjects();
    int index = buffer.commands.size();
    int barrier = buffer.barriers.getOrDefault(queue, -1);
    var after = new ArrayList<Integer>(barrier < 0 ? List.of() : List.of(barrier));
    long[] points = call.in().list();
    for (long point : points) {
      Integer earlier = buffer.syncPoints.get(point);
      if (earlier != null) {
        after.add(earlier);
      } else {
        treatAccessesAsGuesses();
      }
    }
    if (decoder == null) {
      for (int i = barrier + 1; i < index && points.length == 0; i++) {
        if (buffer.commands.get(i).queue == queue) {
          after.add(i);
        }
      }
      buffer.barriers.put(queue, index);
    }
    for (long own : call.in().list()) {
      buffer.syncPoints.put(own, index);
    }
    buffer.commands.add(new RecordedCommand(effects, queue, after));
  }

  private void enqueue(RecordedCall call, PendingCall pending) {
    List<QueueObject> passed = readQueues(call);
    CommandBufferObject buffer = table.find(call.in().word());
    List<EventObject> waits = events.readWaitList(call);
    if (buffer == null || (!passed.isEmpty() && passed.size() != buffer.queues.size())) {
      trace.unknownObject("a command buffer", call);
      trace.assumeAllComplete(call.origin());
      serializer.stopSerializing();
      serializer.withdraw(pending);
      return;
    }
    List<QueueObject> used = passed.isEmpty() ? buffer.queues : passed;
    boolean inOrder = used.size() == 1 && used.getFirst().isInOrder();
    var parts = new ArrayList<EnqueuedCommand>();
    var all = new ArrayList<>(waits);
    for (RecordedCommand recorded : buffer.commands) {
      var after = new ArrayList<>(waits);
      MemoryEffects effects =
          recorded.effects.forReplay(
              combine(recorded.effects.origin(), call.origin()), accessesAreGuesses);
      if (!inOrder) {
        recorded.after.forEach(earlier -> after.add(parts.get(earlier).signal(trace)));
      }
      var part = new EnqueuedCommand(used.get(recorded.queue), effects, after);
      parts.add(part);
      if (!inOrder) {
        all.add(part.signal(trace));
      }
    }
    var whole = new EnqueuedCommand(used.getFirst(), new MemoryEffects(call), all);
    serializer.add(pending, whole, parts);
    enqueues.onCallEntered(pending, whole, parts, null);
  }

  /** The line that recorded a command, as if the enqueue had called it. */
  private static Origin combine(Origin recorded, Origin enqueued) {
    var frames = new ArrayList<>(recorded.site().subList(0, Math.min(1, recorded.site().size())));
    frames.addAll(enqueued.site());
    return new Origin(frames, null, Origin.NO_TIME);
  }
}
