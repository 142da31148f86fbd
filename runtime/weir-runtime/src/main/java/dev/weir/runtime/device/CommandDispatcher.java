package dev.weir.runtime.device;

import dev.weir.dump.writer.TensorHeader;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.command.AccessValidation;
import dev.weir.runtime.command.CommandInterceptor;
import dev.weir.runtime.command.CommandObserver;
import dev.weir.runtime.command.DumpRequest;
import dev.weir.runtime.command.KernelBinding;
import dev.weir.runtime.command.KernelBindings;
import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.command.StreamDestination;
import dev.weir.runtime.dump.DeviceDumper;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.graph.GraphCapture;
import dev.weir.runtime.graph.GraphState;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.peer.PeerCopy;
import dev.weir.runtime.peer.PeerEndpoint;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.stream.EventState;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.tensor.Layout;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Carries out the calls that enqueue something on a stream. It validates each, and sends it to the
 * graph capture in progress, to the dumper, or straight to the driver. Any thread may call it.
 */
public final class CommandDispatcher {
  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final CaptureRegistry captures;
  private final DeviceDumper dumper;
  private final int queueDepth;

  CommandDispatcher(
      DeviceLock lock,
      DeviceTracer tracer,
      CaptureRegistry captures,
      DeviceDumper dumper,
      int queueDepth) {
    this.lock = lock;
    this.tracer = tracer;
    this.captures = captures;
    this.dumper = dumper;
    this.queueDepth = queueDepth;
  }

  /** Launches a kernel. The caller begins the trace, since each frame slows the stack walk. */
  public void launch(
      KernelBindings bindings, Kernel kernel, Grid grid, Object[] arguments, TraceEmitter trace) {
    StreamState stream = bindings.stream();
    lock.lock();
    try {
      awaitRoom(stream);
      KernelBinding binding = bindings.get(kernel);
      Object[] forDriver = binding.validate(grid, arguments, captures.of(stream), trace);
      CommandInterceptor interceptor = interceptorFor(stream);
      if (interceptor == null) {
        binding.enqueue(grid, arguments, forDriver, trace);
      } else {
        interceptor.intercept(
            binding.toCommand(grid, arguments, forDriver),
            new StreamDestination(stream, trace),
            () -> binding.enqueue(grid, arguments, forDriver, trace));
      }
    } finally {
      lock.unlock();
    }
  }

  /** Enqueues a copy, a fill, a callback or a library call. */
  public void enqueue(StreamState stream, StreamCommand command) {
    TraceEmitter trace = tracer.beginCall();
    withRoom(stream, () -> dispatch(stream, command, trace));
  }

  /** Validates and enqueues a command. Call it under the lock, after {@link #awaitRoom}. */
  void dispatch(StreamState stream, StreamCommand command, TraceEmitter trace) {
    CommandInterceptor interceptor = interceptorFor(stream);
    validate(stream, command.name(), command.accesses(), trace);
    if (interceptor == null) {
      sendToDriver(stream, command, trace);
    } else {
      interceptor.intercept(
          command,
          new StreamDestination(stream, trace),
          () -> sendToDriver(stream, command, trace));
    }
  }

  /** Enqueues a copy from a buffer of one device to a buffer of the same or another device. */
  public void copy(
      StreamState stream, StreamCommand.DeviceCommand copy, PeerEndpoint from, PeerEndpoint to) {
    if (from.device() == to.device()) {
      enqueue(stream, copy);
    } else {
      new PeerCopy(stream, copy, from, to).enqueue();
    }
  }

  /** Enqueues a dump. Outside a capture and a dumped step, it only validates the request. */
  public void dump(StreamState stream, DumpRequest request) {
    TraceEmitter trace = dumper.isActive() ? tracer.beginCall() : tracer.off();
    withRoom(
        stream,
        () -> {
          CommandInterceptor interceptor = interceptorFor(stream);
          validate(stream, "dump", request.accesses(), trace);
          if (interceptor != null) {
            interceptor.interceptDump(request, new StreamDestination(stream, trace));
          }
        });
  }

  /** The header for this device's shard of a tensor. */
  public TensorHeader asShard(TensorHeader header, Layout layout) {
    return dumper.asShard(header, layout);
  }

  public void replay(StreamState stream, GraphState graph) {
    stream.device().requireSame(graph.device(), graph);
    TraceEmitter trace = tracer.beginCall();
    withRoom(
        stream,
        () -> {
          captures.requireThreadNotCapturing("replay", graph);
          graph.replay(stream, interceptorFor(stream), trace);
        });
  }

  public void record(StreamState stream, EventState event) {
    stream.device().requireSame(event.device(), event);
    TraceEmitter trace = tracer.beginCall();
    lock.run(
        () -> {
          stream.requireOpen();
          event.requireRecordable();
          event.register();
          GraphCapture capture = captures.receiving(stream);
          if (capture == null) {
            event.record(stream, trace);
          } else {
            capture.addRecord(stream, event);
          }
        });
  }

  public void waitFor(StreamState stream, EventState event) {
    if (!stream.device().hasTracerOf(event.device())) {
      throw new IllegalArgumentException(
          "%s cannot wait for %s of %s, which has another tracer; synchronize the event instead"
              .formatted(stream, event, event.device()));
    }
    TraceEmitter trace = tracer.beginCall();
    withRoom(
        stream,
        () -> {
          event.requireOpen();
          GraphCapture capture = captures.ofCurrentThread();
          if (capture == null) {
            var _ = captures.receiving(stream);
            event.enqueueWait(stream, trace);
          } else {
            captures.captureWait(capture, stream, event);
          }
        });
  }

  /**
   * Chooses where a stream's commands go: to the capture, to the dumper, or with null, straight to
   * the driver. This is the only place that makes that choice.
   */
  private @Nullable CommandInterceptor interceptorFor(StreamState stream) {
    GraphCapture capture = captures.receiving(stream);
    if (capture != null) {
      return capture;
    }
    return dumper.isActive() ? dumper : null;
  }

  private void withRoom(StreamState stream, Runnable body) {
    lock.lock();
    try {
      awaitRoom(stream);
      body.run();
    } finally {
      lock.unlock();
    }
  }

  /**
   * Waits while the stream's queue is full, so that the driver never blocks under the lock. It
   * comes before a command's other checks, since it releases the lock.
   */
  void awaitRoom(StreamState stream) {
    do {
      stream.requireOpen();
    } while (captures.of(stream) == null && stream.waitIfFull(queueDepth));
  }

  private void validate(
      StreamState stream, String command, List<BufferAccess> accesses, TraceEmitter trace) {
    GraphCapture capture = captures.of(stream);
    for (BufferAccess access : accesses) {
      AccessValidation.requireUsable(
          stream, capture, command, access.range(), access.writes(), trace);
    }
  }

  private static void sendToDriver(StreamState stream, StreamCommand command, TraceEmitter trace) {
    stream.prepareEnqueue();
    CommandQueue queue = stream.timeline().nextCommand();
    command.accesses().forEach(access -> access.range().usedBy(stream.timeline()));
    command.enqueue(
        queue, new CommandObserver(stream.position(), command.kind(), command.name(), trace));
  }
}
