package dev.weir.intercept.translate;

import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.trace.Origin;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.BiConsumer;
import java.util.function.Consumer;

/** Routes each recorded call, and each later record about it, to the handler registered for it. */
public final class CallDispatcher {
  private record CallHandler(String name, Consumer<RecordedCall> action) {}

  private record FollowUp(RecordKind kind, long callId) {}

  private final Map<Long, CallHandler> handlers = new HashMap<>();
  private final Map<FollowUp, Consumer<RecordReader>> followUps = new HashMap<>();

  /** Registers the handler of some functions, whose names are separated by spaces. */
  public void on(String names, Consumer<RecordedCall> action) {
    for (String name : names.split(" ", -1)) {
      handlers.put(hash(name), new CallHandler(name, action));
    }
  }

  /** The same, for functions that are recorded as they are entered and again as they return. */
  public void onEntry(String names, BiConsumer<RecordedCall, PendingCall> action) {
    on(
        names,
        call ->
            action.accept(
                call, new PendingCall(call.in().word(), call.in().word(), call.in().flag())));
  }

  /** Registers the handler of the one record of this kind that may follow a call. */
  public void expect(RecordKind kind, PendingCall call, Consumer<RecordReader> action) {
    followUps.put(new FollowUp(kind, call.callId()), action);
  }

  /** Undoes {@link #expect}. */
  public void cancel(RecordKind kind, PendingCall call) {
    followUps.remove(new FollowUp(kind, call.callId()));
  }

  /** Runs the handler of a call, and returns the function's name. */
  public String dispatchCall(long nameHash, Origin origin, RecordReader in) {
    CallHandler handler = Objects.requireNonNull(handlers.get(nameHash), "a recorded function");
    handler.action.accept(new RecordedCall(handler.name, origin, in));
    return handler.name;
  }

  /**
   * Runs the handler of a record that starts with a call id. There may be none: a forked child can
   * run a callback that its parent set.
   */
  public void dispatchReturnOrCallback(RecordKind kind, RecordReader in) {
    Consumer<RecordReader> action = followUps.remove(new FollowUp(kind, in.word()));
    if (action != null) {
      action.accept(in);
    }
  }

  /** The functions that have a handler. */
  public List<String> names() {
    return handlers.values().stream().map(CallHandler::name).toList();
  }

  /** The hash by which a record names a function: FNV-1a, as in {@code record.c}. */
  public static long hash(String name) {
    long hash = 0xcbf29ce484222325L;
    for (byte each : name.getBytes(StandardCharsets.UTF_8)) {
      hash = (hash ^ (each & 0xFF)) * 0x100000001b3L;
    }
    return hash;
  }
}
