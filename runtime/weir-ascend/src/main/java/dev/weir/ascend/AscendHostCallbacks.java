package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.VendorApi;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeLibrary;
import dev.weir.vendor.binding.Upcalls;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.locks.LockSupport;

/**
 * One stream's host code, which ACL runs on a thread that has subscribed to the stream. Each stream
 * has its own, so that a callback which blocks holds up no other.
 */
final class AscendHostCallbacks implements VendorApi.HostSteps {
  private static final NativeFunction THREAD_ID =
      new NativeFunction(NativeLibrary.C, "pthread_self", "p");

  /** How soon the thread notices that it is to end. */
  private static final int PATIENCE_MILLIS = 20;

  final Thread thread;

  private final long stream;
  private final CompletableFuture<Long> threadId = new CompletableFuture<>();
  private final CompletableFuture<Boolean> subscribed = new CompletableFuture<>();
  private final Queue<Long> tickets = new ConcurrentLinkedQueue<>();
  private volatile boolean closed;

  AscendHostCallbacks(DefaultContext context, long stream) {
    this.stream = stream;
    thread =
        Thread.ofPlatform()
            .daemon()
            .name("weir-ascend:" + context.device() + "-callbacks")
            .start(() -> report(context));
  }

  /** If this throws, the thread ends. */
  void subscribe() {
    try {
      Acl.SUBSCRIBE.call(threadId.join(), stream);
      subscribed.complete(true);
    } finally {
      subscribed.complete(false);
    }
  }

  @Override
  public void add(Runnable code) {
    long ticket =
        Upcalls.ticket(
            () -> {
              tickets.poll();
              code.run();
            });
    tickets.add(ticket);
    try {
      Acl.LAUNCH_CALLBACK.call(Upcalls.FUNCTION, ticket, Constants.ACL_CALLBACK_BLOCK, stream);
    } catch (DeviceException refusal) {
      tickets.remove(ticket);
      Upcalls.cancel(ticket);
      throw refusal;
    }
  }

  @Override
  public void close() {
    closed = true;
    tickets.forEach(Upcalls::cancel);
    Acl.UNSUBSCRIBE.call(threadId.join(), stream);
  }

  private void report(DefaultContext context) {
    threadId.complete(THREAD_ID.invoke());
    if (subscribed.join()) {
      var _ = Acl.SET_CURRENT.attempt(context.handle());
      while (!closed) {
        int status = Acl.PROCESS_REPORT.attempt(PATIENCE_MILLIS);
        if (status != 0 && status != Constants.ACL_ERROR_RT_REPORT_TIMEOUT && !closed) {
          // Whoever waits for the stream will be told what is wrong.
          LockSupport.parkNanos(1_000_000);
        }
      }
    }
  }
}
