package dev.weir.runtime.command;

import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Checks that a command may use a buffer. Call it under the device's lock. */
public final class AccessValidation {
  private AccessValidation() {}

  /**
   * Rejects a buffer that is closed, or that belongs to another device or another capture. The use
   * of a buffer that the program closed is traced first, so that it also becomes a finding.
   *
   * @param capture the capture that the stream is part of, if any
   */
  public static void requireUsable(
      StreamState stream,
      BufferAllocation.@Nullable PendingGraph capture,
      String command,
      BufferRange range,
      boolean writes,
      TraceEmitter trace) {
    stream.device().requireSame(range.allocation().device(), range);
    requireOpen(stream, capture, command, range, writes, trace);
  }

  /** Like {@link #requireUsable}, for a buffer of any device whose lock the caller holds. */
  public static void requireOpen(
      StreamState stream,
      BufferAllocation.@Nullable PendingGraph capture,
      String command,
      BufferRange range,
      boolean writes,
      TraceEmitter trace) {
    BufferAllocation allocation = range.allocation();
    if (allocation.isClosed()) {
      if (trace.isOn() && capture == null && allocation.isUseAFault()) {
        stream.prepareEnqueue();
        trace.launch(stream.id(), command, List.of(new BufferAccess(range, writes)));
      }
      throw allocation.closedError();
    }
    allocation.requireUsableIn(capture);
  }
}
