package dev.weir.intercept.opencl;

import dev.weir.trace.TraceEvent;
import java.util.List;

/** The calls on queues as a whole. */
final class QueueCalls {
  private static final long OUT_OF_ORDER = 1;
  private static final long SYSTEM_SVM = 1 << 2;

  final HandleTable<QueueObject> table;

  private final CallDispatcher calls;
  private final TraceBuilder out;
  private final CausalEmitter order;
  private final CommandSerializer turns;

  QueueCalls(
      CallDispatcher calls,
      TraceBuilder out,
      CausalEmitter order,
      CommandSerializer turns,
      BlockingWrites blockingWrites) {
    this.turns = turns;
    this.calls = calls;
    this.out = out;
    this.order = order;
    table = new HandleTable<>(calls, "CommandQueue", 1_024, out);
    calls.on(
        "clCreateCommandQueue clCreateCommandQueueWithProperties clCreateCommandQueueWithPropertiesKHR",
        call -> {
          long handle = call.in().word();
          boolean inOrder = (call.in().word() & OUT_OF_ORDER) == 0;
          var queue =
              new QueueObject(out, inOrder, (call.in().word() & SYSTEM_SVM) != 0, call.origin());
          queue.whyWritesAreIncomplete = blockingWrites.whyIncomplete(call.in().text());
          table.add(handle, queue);
        });
    calls.on("clSetCommandQueueProperty", this::setProperty);
    calls.around("clFinish", this::finish);
  }

  /** One that is not known is reported, and from then on taken as in order. */
  QueueObject find(long handle, RecordedCall call) {
    QueueObject queue = table.find(handle);
    if (queue == null) {
      if (handle != 0) {
        out.unknown("a queue", call);
      }
      queue = new QueueObject(out, true, false, call.origin());
      table.adopt(handle, queue);
    }
    return queue;
  }

  private void setProperty(RecordedCall call) {
    var _ = call.in().word();
    if ((call.in().word() & OUT_OF_ORDER) != 0) {
      out.notModelled(
          "clSetCommandQueueProperty changes whether a queue is in order; it is still checked as it was made",
          call.origin());
    }
  }

  /** It is a marker that blocks, so that it covers nothing that other threads add meanwhile. */
  private void finish(RecordedCall call, CallDispatcher.Entry entry) {
    QueueObject queue = find(call.in().word(), call);
    var marker = new EnqueuedCommand(queue, new MemoryEffects(call), List.of());
    marker.followsAll = true;
    marker.awaited = true;
    queue.entered.add(marker);
    turns.await(queue);
    calls.expect(
        RecordKind.RETURN,
        entry,
        in -> {
          if (in.integer() == 0) {
            if (!marker.submitted && queue.unwritten.isEmpty()) {
              out.write(new TraceEvent.StreamSync(queue.id, marker.origin()));
            } else {
              order.submit(marker);
              marker.signal(out).see(marker.origin());
            }
          }
          marker.stopAwaiting();
          order.withdraw(marker);
        });
  }
}
