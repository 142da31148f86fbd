package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Priority;
import dev.weir.vendor.VendorApi;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** ACL's streams. */
final class AscendStreams implements VendorApi.Streams {
  private static final Map<String, Integer> FLAGS =
      Map.of(
          "fast-launch",
          Constants.ACL_STREAM_FAST_LAUNCH,
          "fast-sync",
          Constants.ACL_STREAM_FAST_SYNC);

  private static final int LOWEST_PRIORITY = 7;

  /** How long a device's close waits for a thread that a callback still holds. */
  private static final Duration PATIENCE = Duration.ofSeconds(3);

  private final DefaultContext context;
  private final AscendEvents events;
  private final CaptureLock quiet;
  private final Set<Thread> reporters = ConcurrentHashMap.newKeySet();

  AscendStreams(DefaultContext context, AscendEvents events, CaptureLock quiet) {
    this.context = context;
    this.events = events;
    this.quiet = quiet;
  }

  @Override
  public Set<String> flags() {
    return FLAGS.keySet();
  }

  @Override
  public int limit() {
    return Math.max(1, context.streamsLeft());
  }

  /** By default a stream goes on after a failed task, and its events then say that all is well. */
  @Override
  public long create(Priority priority, Set<String> flags) {
    int rank =
        switch (priority) {
          case HIGH -> 0;
          case NORMAL -> LOWEST_PRIORITY / 2;
          case LOW -> LOWEST_PRIORITY;
        };
    long stream =
        Acl.CREATE_STREAM.make(
            rank, flags.stream().mapToInt(flag -> FLAGS.getOrDefault(flag, 0)).sum());
    try {
      Acl.SET_FAILURE_MODE.call(stream, Constants.ACL_STOP_ON_FAILURE);
    } catch (DeviceException refusal) {
      var _ = Acl.DESTROY_STREAM.attempt(stream);
      throw refusal;
    }
    return stream;
  }

  /** ACL cannot be asked for a stream's context, but refuses work for another's. */
  @Override
  public void requireUsable(long stream) {
    long probe = events.create();
    try {
      events.record(probe, stream);
    } finally {
      events.destroy(probe);
    }
  }

  @Override
  public OptionalLong id(long stream) {
    return Acl.STREAM_ID.exists()
        ? OptionalLong.of(Acl.STREAM_ID.ask(stream))
        : OptionalLong.empty();
  }

  @Override
  public boolean isIdle(long stream) {
    return quiet.query(() -> Acl.QUERY_STREAM.ask(stream)) == Constants.ACL_STREAM_STATUS_COMPLETE;
  }

  @Override
  public VendorApi.HostSteps hostSteps(long stream) {
    reporters.removeIf(thread -> !thread.isAlive());
    var steps = new AscendHostCallbacks(context, stream);
    reporters.add(steps.thread);
    steps.subscribe();
    return steps;
  }

  @Override
  public void destroy(long stream, boolean byForce) {
    (byForce ? Acl.FORCE_STREAM : Acl.DESTROY_STREAM).call(stream);
  }

  /** A thread must be out of ACL before its device is reset. */
  @Override
  public void close() {
    long deadline = System.nanoTime() + PATIENCE.toNanos();
    boolean interrupted = false;
    while (reporters.stream().anyMatch(Thread::isAlive) && System.nanoTime() < deadline) {
      interrupted |= Thread.interrupted();
      LockSupport.parkNanos(200_000);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
