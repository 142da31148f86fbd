package dev.weir.runtime.device;

import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.owner.ResourceSet;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import java.time.Duration;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Runs the body of one of the program's calls: it begins the call's trace, and then takes the
 * device's lock. The hot paths do the same by hand, to avoid the lambda.
 */
final class ApiCallRunner {
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final ContextExtensions extensions;

  ApiCallRunner(DeviceLock lock, DeviceTracer tracer, ContextExtensions extensions) {
    this.lock = lock;
    this.tracer = tracer;
    this.extensions = extensions;
  }

  void run(Consumer<TraceEmitter> body) {
    TraceEmitter trace = tracer.beginCall();
    lock.run(() -> body.accept(trace));
  }

  <T> T call(Function<TraceEmitter, T> body) {
    TraceEmitter trace = tracer.beginCall();
    return lock.call(() -> body.apply(trace));
  }

  /** Runs a call that adds something to an owner, which must be open. */
  <T> T create(ResourceSet owner, Function<TraceEmitter, T> body) {
    TraceEmitter trace = tracer.beginCall();
    return lock.call(
        () -> {
          owner.status().requireOpen();
          return body.apply(trace);
        });
  }

  /**
   * Runs a wait with a timeout, whose body returns whether the work is complete. An interrupt makes
   * the body's deadline pass, and is thrown here.
   */
  boolean await(Duration timeout, BiPredicate<TraceEmitter, Deadline> body)
      throws InterruptedException {
    Deadline deadline = Deadline.after(timeout);
    throwIfInterrupted();
    TraceEmitter trace = tracer.beginCall();
    if (extensions.timedWait(deadline::isOver, () -> lock.call(() -> body.test(trace, deadline)))) {
      return true;
    }
    throwIfInterrupted();
    return false;
  }

  /** Runs a query. The context's extensions may run its body more than once. */
  boolean query(Predicate<TraceEmitter> isComplete) {
    TraceEmitter trace = tracer.beginCall();
    return extensions.query(() -> lock.call(() -> isComplete.test(trace)));
  }

  private static void throwIfInterrupted() throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException(
          "interrupted while waiting for the device, whose work goes on");
    }
  }
}
