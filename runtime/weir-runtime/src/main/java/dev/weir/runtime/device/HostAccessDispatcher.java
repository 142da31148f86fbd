package dev.weir.runtime.device;

import dev.weir.runtime.View;
import dev.weir.runtime.command.CommandScope;
import dev.weir.runtime.dump.DeviceDumper;
import dev.weir.runtime.element.BoundedView;
import dev.weir.runtime.element.SegmentScope;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.UserCodeScope;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.HostAccessTracker;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Carries out the host's reads and writes of host buffers. The access itself runs without the
 * device's lock. Any thread may call it.
 */
public final class HostAccessDispatcher {
  private final Set<SegmentScope> openViews = ConcurrentHashMap.newKeySet();
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final DeviceDumper dumper;

  HostAccessDispatcher(DeviceLock lock, DeviceTracer tracer, DeviceDumper dumper) {
    this.lock = lock;
    this.tracer = tracer;
    this.dumper = dumper;
  }

  /**
   * Runs the program's action on a view, which expires with its segments when the action returns.
   */
  public void view(BufferAccess access, Consumer<? super View> action) {
    var segments = new SegmentScope();
    // It is added before the access checks that the device is open, so that no close can miss it.
    openViews.add(segments);
    try {
      var _ = access(access, bytes -> runOnView(access, bytes, segments, action));
    } finally {
      openViews.remove(segments);
    }
  }

  /**
   * Ends the segments of the views that other threads still have. Call this before the device frees
   * its host memory, so that those threads get an exception and do not crash the JVM.
   */
  void closeViews() {
    openViews.forEach(segments -> lock.runUnlocked(segments::closeWhenUnused));
  }

  /**
   * Runs code on a range's bytes. Inside a command, the access must be one that the command has
   * declared. Anywhere else, it is traced as an access of the host's.
   */
  public <T> T access(BufferAccess access, Function<MemorySegment, T> code) {
    UserCodeScope scope = UserCodeScope.current();
    if (scope == null || !scope.isCommand()) {
      return accessFromHost(access, code, tracer.beginCall());
    }
    if (!(scope instanceof CommandScope command && command.permits(access))) {
      // The command is in the trace already, so no access can be added to it.
      throw new IllegalStateException(
          "%s %s host buffer %s, which it does not declare; pass the buffer to a kernel as an argument, and to a callback as buffer.%s()"
              .formatted(
                  scope.description(),
                  access.writes() ? "writes" : "reads",
                  access.bufferId(),
                  access.writes() ? "writing" : "reading"));
    }
    T result = code.apply(bytesOf(access));
    command.accessEnded(access);
    return result;
  }

  /**
   * Like {@link #access}, for a copy that may take long, and that runs none of the program's code.
   * The device's close waits for it, since memory cannot be released while a file is read into it.
   */
  public void transfer(BufferAccess access, Consumer<MemorySegment> copy) {
    UserCodeScope scope = UserCodeScope.current();
    boolean inCommand = scope != null && scope.isCommand();
    var _ =
        access(
            access,
            bytes -> {
              if (inCommand) {
                copy.accept(bytes);
              } else {
                runWhileOpen(() -> copy.accept(bytes));
              }
              return bytes;
            });
  }

  private void runWhileOpen(Runnable slow) {
    var _ =
        lock.callInAnyScope(
            () -> {
              lock.requireOpen();
              lock.runUnlocked(slow);
              return true;
            });
  }

  private <T> T accessFromHost(
      BufferAccess access, Function<MemorySegment, T> code, TraceEmitter trace) {
    BufferAllocation allocation = access.allocation();
    HostAccessTracker tracker = allocation.hostAccesses();
    long token =
        lock.callInAnyScope(
            () -> {
              lock.requireOpen();
              if (!allocation.isClosed() || allocation.isUseAFault()) {
                tracker.trace(access, trace);
              }
              if (allocation.isClosed()) {
                throw allocation.closedError();
              }
              if (access.writes()) {
                dumper.hostWrites(allocation);
              }
              return tracker.begin();
            });
    try {
      return code.apply(bytesOf(access));
    } finally {
      var _ =
          lock.callInAnyScope(
              () -> {
                tracker.end(token, access, trace);
                return true;
              });
    }
  }

  private static View runOnView(
      BufferAccess access,
      MemorySegment bytes,
      SegmentScope segments,
      Consumer<? super View> action) {
    var view =
        new BoundedView(
            bytes, access.range().type(), access.writes(), null, access.bufferId(), segments);
    try (segments) {
      if (UserCodeScope.current() == null) {
        UserCodeScope.HOST_VIEW.run(() -> action.accept(view));
      } else {
        action.accept(view);
      }
    } finally {
      view.expire();
    }
    return view;
  }

  private static MemorySegment bytesOf(BufferAccess access) {
    Region region = access.range().region();
    return ((HostMemory) region.memory()).segment().asSlice(region.offset(), region.bytes());
  }
}
