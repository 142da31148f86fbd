package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CausalEmitter;
import dev.weir.intercept.opencl.command.CommandSerializer;
import dev.weir.intercept.opencl.command.EnqueuedCommand;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.PendingCall;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.TraceBuilder;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.function.UnaryOperator;

/** Handles the calls that create, release and finish queues. */
final class QueueCalls {
  private static final long OUT_OF_ORDER = 1;
  private static final long SYSTEM_SVM = 1 << 2;

  final ObjectTable<QueueObject> table;

  private final CallDispatcher calls;
  private final TraceBuilder trace;
  private final CausalEmitter emitter;
  private final CommandSerializer serializer;

  QueueCalls(
      CallDispatcher calls,
      TraceBuilder trace,
      CausalEmitter emitter,
      CommandSerializer serializer,
      UnaryOperator<String> whyWritesAreIncomplete) {
    this.serializer = serializer;
    this.calls = calls;
    this.trace = trace;
    this.emitter = emitter;
    table = new ObjectTable<>(calls, "CommandQueue", 1_024, trace);
    calls.on(
        "clCreateCommandQueue clCreateCommandQueueWithProperties clCreateCommandQueueWithPropertiesKHR",
        call -> {
          long handle = call.in().word();
          boolean inOrder = (call.in().word() & OUT_OF_ORDER) == 0;
          boolean systemSvm = (call.in().word() & SYSTEM_SVM) != 0;
          String why = whyWritesAreIncomplete.apply(call.in().text());
          table.add(handle, new QueueObject(trace, inOrder, systemSvm, why, call.origin()));
        });
    calls.on("clSetCommandQueueProperty", this::setProperty);
    calls.onEntry("clFinish", this::finish);
  }

  /** One that is not known is reported, and from then on taken as in order. */
  QueueObject find(long handle, RecordedCall call) {
    QueueObject queue = table.find(handle);
    if (queue == null) {
      if (handle != 0) {
        trace.unknownObject("a queue", call);
      }
      queue = new QueueObject(trace, true, false, "", call.origin());
      table.adopt(handle, queue);
    }
    return queue;
  }

  private void setProperty(RecordedCall call) {
    var _ = call.in().word();
    if ((call.in().word() & OUT_OF_ORDER) != 0) {
      trace.notModelled(
          "clSetCommandQueueProperty changes whether a queue is in order; it is still checked as it was made",
          call.origin());
    }
  }

  /**
   * {@code clFinish} is a blocking marker, so that it covers nothing that other threads add
   * meanwhile.
   */
  private void finish(RecordedCall call, PendingCall pending) {
    QueueObject queue = find(call.in().word(), call);
    var marker =
        EnqueuedCommand.marker(
            queue, call, List.of(), /* waitsForAll= */ true, /* barrier= */ false);
    marker.startAwaiting();
    emitter.reserve(marker);
    serializer.onQueueWait(queue);
    calls.expect(
        RecordKind.RETURN,
        pending,
        in -> {
          if (in.integer() == 0) {
            if (!marker.isSubmitted() && queue.deferred().isEmpty()) {
              trace.emit(new TraceEvent.StreamSync(queue.id(), marker.origin()));
            } else {
              emitter.submit(marker);
              marker.signal(trace).observeComplete(marker.origin());
            }
          }
          marker.stopAwaiting();
          emitter.withdraw(marker);
        });
  }
}
