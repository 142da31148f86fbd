package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Priority;
import dev.weir.vendor.api.HostCallbackQueue;
import dev.weir.vendor.api.StreamApi;
import java.time.Duration;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;

/** ACL's streams. */
final class AscendStreamApi implements StreamApi {
  private static final Map<String, Integer> FLAGS =
      Map.of(
          "fast-launch",
          AclConstants.ACL_STREAM_FAST_LAUNCH,
          "fast-sync",
          AclConstants.ACL_STREAM_FAST_SYNC);

  private static final int LOWEST_PRIORITY = 7;

  /** How long closing the device waits for a thread that is still in a callback. */
  private static final Duration CLOSE_TIMEOUT = Duration.ofSeconds(3);

  private final DefaultContext context;
  private final AscendEventApi events;
  private final CaptureLock captureLock;
  private final Set<Thread> callbackThreads = ConcurrentHashMap.newKeySet();

  AscendStreamApi(DefaultContext context, AscendEventApi events, CaptureLock captureLock) {
    this.context = context;
    this.events = events;
    this.captureLock = captureLock;
  }

  @Override
  public Set<String> flags() {
    return FLAGS.keySet();
  }

  @Override
  public int limit() {
    return Math.max(1, context.streamsLeft());
  }

  /**
   * Sets the stream to stop on failure. By default it continues after a failed task, and its events
   * report success.
   */
  @Override
  public long create(Priority priority, Set<String> flags) {
    int aclPriority =
        switch (priority) {
          case HIGH -> 0;
          case NORMAL -> LOWEST_PRIORITY / 2;
          case LOW -> LOWEST_PRIORITY;
        };
    long stream =
        Acl.CREATE_STREAM.callOutFirst(
            aclPriority, flags.stream().mapToInt(flag -> FLAGS.getOrDefault(flag, 0)).sum());
    try {
      Acl.SET_FAILURE_MODE.call(stream, AclConstants.ACL_STOP_ON_FAILURE);
    } catch (DeviceException failure) {
      var _ = Acl.DESTROY_STREAM.tryCall(stream);
      throw failure;
    }
    return stream;
  }

  /**
   * Records an event on the stream. ACL cannot report a stream's context, but rejects work for
   * another context's stream.
   */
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
        ? OptionalLong.of(Acl.STREAM_ID.callOutLast(stream))
        : OptionalLong.empty();
  }

  @Override
  public boolean isIdle(long stream) {
    return captureLock.query(() -> Acl.QUERY_STREAM.callOutLast(stream))
        == AclConstants.ACL_STREAM_STATUS_COMPLETE;
  }

  @Override
  public HostCallbackQueue createCallbackQueue(long stream) {
    callbackThreads.removeIf(thread -> !thread.isAlive());
    var callbacks = new AscendHostCallbacks(context, stream);
    callbackThreads.add(callbacks.thread);
    callbacks.subscribe();
    return callbacks;
  }

  @Override
  public void destroy(long stream, boolean byForce) {
    (byForce ? Acl.DESTROY_STREAM_FORCE : Acl.DESTROY_STREAM).call(stream);
  }

  /** Waits for the callback threads, which must leave ACL before the device is reset. */
  @Override
  public void close() {
    long deadline = System.nanoTime() + CLOSE_TIMEOUT.toNanos();
    boolean interrupted = false;
    while (callbackThreads.stream().anyMatch(Thread::isAlive) && System.nanoTime() < deadline) {
      interrupted |= Thread.interrupted();
      LockSupport.parkNanos(200_000);
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }
}
