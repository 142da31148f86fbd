package dev.weir.runtime.tracing;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.trace.Tracer;
import java.util.List;

/** Supplies a {@link TraceEmitter} for each call on one device. Any thread may call it. */
public final class DeviceTracer {
  private final Tracer tracer;
  private final TraceChannel channel;
  private final TraceEmitter off;

  /** Takes a number in the trace for the device, which is held until {@link #close}. */
  public DeviceTracer(
      Tracer tracer, int index, ContextExtensions extensions, boolean usesHostAddresses) {
    this.tracer = tracer;
    channel = new TraceChannel(tracer, index, extensions, usesHostAddresses);
    off = new TraceEmitter(channel, null);
  }

  /**
   * The emitter for the call that the program is making. With a listener it walks the stack, which
   * is slow, so call it before taking the device's lock. With none it allocates nothing.
   */
  public TraceEmitter beginCall() {
    return tracer.isActive() ? TraceEmitter.now(channel, CallSites.capture()) : off;
  }

  /** The emitter for something that the runtime does of its own accord, with no call stack. */
  public TraceEmitter beginInternalAction() {
    return tracer.isActive() ? TraceEmitter.now(channel, List.of()) : off;
  }

  /** An emitter that emits nothing. */
  public TraceEmitter off() {
    return off;
  }

  /** Whether the tracer has a listener. */
  public boolean isActive() {
    return tracer.isActive();
  }

  public TraceIds ids() {
    return channel.ids;
  }

  /** Frees the device's number for another device. */
  public void close() {
    channel.close();
  }
}
