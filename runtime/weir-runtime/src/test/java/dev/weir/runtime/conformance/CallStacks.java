package dev.weir.runtime.conformance;

import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** Tells a test which line it is on, and when another thread is waiting for the device. */
public final class CallStacks {
  private CallStacks() {}

  /** The line of the caller. */
  public static int thisLine() {
    return new Throwable().getStackTrace()[1].getLineNumber();
  }

  /** Starts a call on another thread, and returns once that thread is waiting for the device. */
  public static CompletableFuture<Void> blockedIn(Runnable call) {
    var thread = new CompletableFuture<Thread>();
    var done =
        CompletableFuture.runAsync(
            call, task -> thread.complete(Thread.ofPlatform().daemon().start(task)));
    while (!done.isDone() && !isWaitingForDevice(thread.join())) {
      LockSupport.parkNanos(100_000);
    }
    return done;
  }

  private static boolean isWaitingForDevice(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().matches("callUnlocked|awaitUntil"));
  }
}
