package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.api.HostCallbackQueue;
import dev.weir.vendor.binding.CLibrary;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.Upcalls;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * Runs host callbacks in one ACL stream's order, on a thread that is subscribed to the stream. Each
 * stream has its own thread, so a callback that blocks delays no other stream.
 */
final class AscendHostCallbacks implements HostCallbackQueue {
  private static final NativeFunction PTHREAD_SELF = CLibrary.function("pthread_self", "p");

  /** How often the thread checks whether it should end. */
  private static final int POLL_MILLIS = 20;

  final Thread thread;

  private final long stream;
  private final CompletableFuture<Long> threadId = new CompletableFuture<>();
  private final CompletableFuture<Boolean> subscribed = new CompletableFuture<>();
  private final Queue<Long> tokens = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  AscendHostCallbacks(DefaultContext context, long stream) {
    this.stream = stream;
    thread =
        Thread.ofPlatform()
            .daemon()
            .name("weir-ascend:" + context.device() + "-callbacks")
            .start(() -> processReports(context));
  }

  /** Subscribes the thread to the stream. If this throws, the thread ends. */
  void subscribe() {
    try {
      Acl.SUBSCRIBE.call(threadId.join(), stream);
      subscribed.complete(true);
    } finally {
      subscribed.complete(false);
    }
  }

  @Override
  public void enqueue(Runnable code) {
    long token =
        Upcalls.register(
            () -> {
              tokens.poll();
              code.run();
            });
    tokens.add(token);
    try {
      Acl.LAUNCH_CALLBACK.call(Upcalls.ENTRY_POINT, token, AclConstants.ACL_CALLBACK_BLOCK, stream);
    } catch (DeviceException failure) {
      tokens.remove(token);
      Upcalls.cancel(token);
      throw failure;
    }
  }

  @Override
  public void close() {
    closed = true;
    tokens.forEach(Upcalls::cancel);
    Acl.UNSUBSCRIBE.call(threadId.join(), stream);
  }

  private void processReports(DefaultContext context) {
    threadId.complete(PTHREAD_SELF.invoke());
    if (subscribed.join()) {
      var _ = Acl.SET_CURRENT.tryCall(context.handle());
      while (!closed) {
        int status = Acl.PROCESS_REPORT.tryCall(POLL_MILLIS);
        if (status != 0 && status != AclConstants.ACL_ERROR_RT_REPORT_TIMEOUT && !closed) {
          // A thread that waits for the stream reports the failure; this one only avoids spinning.
          LockSupport.parkNanos(1_000_000);
        }
      }
    }
  }
}
