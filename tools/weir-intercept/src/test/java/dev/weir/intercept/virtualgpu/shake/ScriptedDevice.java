package dev.weir.intercept.virtualgpu.shake;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.intercept.virtualgpu.shake.DeviceCommand.Role;
import dev.weir.schedule.SchedulePlan;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;

/** Plays one process's virtual GPU and PyTorch hook to a feed, on a clock that a test advances. */
final class ScriptedDevice {
  static final String DEFAULT = "default_stream";

  /** The names of the commands that have started and the snapshots that were taken, in order. */
  final List<String> started = new ArrayList<>();

  final DeviceFeed feed;

  private final TraceLineParser lines = new TraceLineParser();
  private final Map<Long, String> gates = new HashMap<>();
  private final Map<Long, Role> roles = new HashMap<>();
  private final Map<String, Long> tails = new HashMap<>();
  private final Queue<Long> opened = new ArrayDeque<>();
  private long lastNumber;
  private long nanos;

  ScriptedDevice(SchedulePlan plan, JobActivity job) {
    feed = new DeviceFeed(plan, 1, opened::add, job, 0);
    for (String buffer : List.of("x", "y")) {
      trace(
          0,
          0,
          "{'op':'alloc','buffer':'%s','bytes':8,'address':%s}"
              .formatted(buffer, addressOf(buffer)));
    }
  }

  /** An operator of one command, which {@code reads} or {@code writes} a buffer. */
  long operator(String name, String stream, String access, String buffer) {
    return operator(Role.WORK, name, stream, access, buffer);
  }

  long operator(Role role, String name, String stream, String access, String buffer) {
    long scope = newScope();
    long serial = enqueue(role, name, stream, scope, scope);
    launch(scope, scope, name, stream, access, buffer);
    endScope(scope);
    return serial;
  }

  long newScope() {
    return ++lastNumber;
  }

  long enqueue(Role role, String name, String stream, long scope, long label, long... awaited) {
    long serial = ++lastNumber;
    var after = new ArrayList<Long>();
    if (tails.containsKey(stream)) {
      after.add(tails.get(stream));
    }
    for (long each : awaited) {
      after.add(each);
    }
    tails.put(stream, serial);
    gates.put(serial, name);
    roles.put(serial, role);
    var queue = new DeviceCommand.Queue(stream.hashCode(), stream.equals(DEFAULT));
    feed.onEnqueued(new DeviceCommand(serial, after, queue, role, scope, label, List.of()));
    return serial;
  }

  void waitStream(String waiter, String other) {
    enqueue(Role.MARKER, "wait", waiter, 0, 0, enqueue(Role.MARKER, "record", other, 0, 0));
  }

  void launch(long scope, long label, String name, String stream, String access, String buffer) {
    trace(
        scope,
        label,
        "{'op':'launch','name':'%s','stream':'%s','%s':[{'buffer':'%s'}]}"
            .formatted(name, stream, access, buffer));
  }

  void trace(long scope, long label, String line) {
    lines
        .parse((line.replace('\'', '"') + "\n").getBytes(UTF_8))
        .forEach(event -> feed.onTraceEvent(event, scope, label));
  }

  void endScope(long scope) {
    feed.onScopeEnd(scope);
    runReleased();
  }

  void synchronize(String stream) {
    feed.onHostWait(tails.get(stream));
    runReleased();
  }

  void snapshot(String buffer) {
    gates.put(++lastNumber, "snapshot of " + buffer);
    feed.onSnapshot(lastNumber, addressOf(buffer), 8);
    runReleased();
  }

  /** Pauses a thread, which shows in {@link #started} when it resumes. */
  void pause() {
    gates.put(++lastNumber, "resumed");
    feed.onPause(lastNumber, 0);
  }

  /** Lets time pass in steps of a millisecond, with or without calls. */
  void pass(int millis, boolean makesCalls) {
    for (int i = 0; i < millis; i++) {
      nanos += 1_000_000;
      feed.tick(nanos, makesCalls);
      runReleased();
    }
  }

  /** A collective ends only when the test says so. */
  void runReleased() {
    while (!opened.isEmpty()) {
      long gate = opened.remove();
      started.add(gates.get(gate));
      if (roles.get(gate) == Role.WORK) {
        feed.onFinished(gate);
      }
    }
  }

  private static long addressOf(String buffer) {
    return 4096L * buffer.charAt(0);
  }
}
