package dev.weir.runtime;

import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Driver;
import java.util.Arrays;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;

/** For tests of the runtime, and of what only the CPU driver does. */
public abstract class OnCpu extends SanitizedDevice {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }

  /** Starts a call on another thread, and returns once that thread is waiting for the device. */
  protected static CompletableFuture<Void> blockedIn(Runnable call) {
    var thread = new CompletableFuture<Thread>();
    var done =
        CompletableFuture.runAsync(
            call, task -> thread.complete(Thread.ofPlatform().daemon().start(task)));
    while (!done.isDone() && !isWaitingForDevice(thread.join())) {
      LockSupport.parkNanos(100_000);
    }
    return done;
  }

  protected static int thisLine() {
    return new Throwable().getStackTrace()[1].getLineNumber();
  }

  private static boolean isWaitingForDevice(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getMethodName().matches("outside|awaitUntil"));
  }
}
