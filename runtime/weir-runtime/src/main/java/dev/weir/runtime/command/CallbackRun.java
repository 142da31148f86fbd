package dev.weir.runtime.command;

import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TracedCompletion;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One run of a host callback, which tells the callback rule what the callback has shown complete.
 *
 * <p>The work before the callback is complete when the callback starts. The callback itself counts
 * as complete as soon as it has made each access that it declares. Its return would be too late,
 * since the last thing that it does may be to wake the thread that reads its result.
 */
final class CallbackRun implements Runnable {
  private final String name;
  private final List<BufferAccess> declared;
  private final Runnable action;
  private final TraceEmitter trace;
  private final String streamId;
  private final @Nullable TracedCompletion inOrderStream;
  private final long tick;
  private final List<BufferAccess> notYetMade;
  private boolean wakes;

  // Synthetic events for the work before the callback, and for the callback itself.
  private final String earlierWorkDone;
  private final String callbackDone;

  /** Call this under the device's lock, after the stream's timeline has counted the callback. */
  CallbackRun(
      String name,
      List<BufferAccess> declared,
      Runnable action,
      StreamPosition position,
      TraceEmitter trace) {
    this.name = name;
    this.declared = declared;
    this.action = action;
    this.trace = trace;
    streamId = position.stream();
    StreamTimeline inOrder = position.inOrder();
    inOrderStream = inOrder == null ? null : inOrder.traced();
    tick = inOrder == null ? 0 : inOrder.lastTick();
    notYetMade = new ArrayList<>(declared);
    earlierWorkDone = trace.newSyntheticId();
    callbackDone = declared.isEmpty() ? earlierWorkDone : trace.newSyntheticId();
  }

  void traceEnqueue() {
    if (!declared.isEmpty()) {
      // Only an empty command in the callback's place can signal an event for the work before it.
      trace.launch(streamId, "marker", List.of(), earlierWorkDone);
    }
    trace.launch(streamId, name, declared, callbackDone);
  }

  @Override
  public void run() {
    wakes = trace.isOn() && CapturedState.canWakeThread(action);
    showComplete(earlierWorkDone, declared.isEmpty() ? tick : tick - 1);
    try {
      new CommandScope("callback `" + name + "`", declared, this::accessEnded).run(action);
    } finally {
      if (!notYetMade.isEmpty()) {
        showComplete(callbackDone, tick);
      }
    }
  }

  private void accessEnded(BufferAccess made) {
    if (notYetMade.removeIf(
            each -> each.range().contains(made.range()) && (made.writes() || !each.writes()))
        && notYetMade.isEmpty()) {
      showComplete(callbackDone, tick);
    }
  }

  private void showComplete(String event, long completeTick) {
    trace.callbackReached(event, streamId, name, wakes);
    trace.deferCallbackSync(event, inOrderStream, completeTick);
  }
}
