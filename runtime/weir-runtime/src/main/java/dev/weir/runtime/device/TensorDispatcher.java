package dev.weir.runtime.device;

import dev.weir.runtime.command.StreamCommand;
import dev.weir.runtime.graph.CaptureRegistry;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.memory.BufferRange;
import dev.weir.runtime.memory.StagingAllocator;
import dev.weir.runtime.memory.StagingAllocator.StagingBlock;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.Deadline;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.tensor.data.SnapshotStorage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * Carries out uploads and downloads of tensors, one chunk at a time. Any thread may call it.
 *
 * <p>Each chunk is a command of its own, in the trace too, since the lock is released between
 * chunks and other threads' calls may come there. The staging memory is not traced.
 */
public final class TensorDispatcher {
  /** Large enough to hide a command's cost, and small enough to be copied on from the cache. */
  private static final long CHUNK_BYTES = 4 << 20;

  private final DeviceLock lock;
  private final DeviceTracer tracer;
  private final CaptureRegistry captures;
  private final CommandDispatcher commands;
  private final StagingAllocator staging;

  TensorDispatcher(
      DeviceLock lock,
      DeviceTracer tracer,
      CaptureRegistry captures,
      CommandDispatcher commands,
      StagingAllocator staging) {
    this.lock = lock;
    this.tracer = tracer;
    this.captures = captures;
    this.commands = commands;
    this.staging = staging;
  }

  /** Reads the tensor on this thread, while the device copies the chunks that were read before. */
  public void upload(StreamState stream, StoredTensor tensor, BufferRange to) {
    stream.device().requireSame(to.allocation().device(), to);
    TraceEmitter trace = tracer.beginCall();
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      for (long at = 0; at == 0 || at < to.bytes(); at += CHUNK_BYTES) {
        BufferRange chunk = chunkOf(to, at);
        lock.run(() -> uploadChunk(stream, reader, chunk, trace));
      }
    } catch (IOException failure) {
      throw unchecked(failure);
    }
  }

  /** The program gets the data through this call, so its waits are traced as synchronization. */
  public StoredTensor download(StreamState stream, BufferRange from, List<Long> shape) {
    stream.device().requireSame(from.allocation().device(), from);
    TraceEmitter trace = tracer.beginCall();
    return SnapshotStorage.tensor(
        from.type(),
        shape,
        bytes -> {
          for (long at = 0; at == 0 || at < from.bytes(); at += CHUNK_BYTES) {
            BufferRange chunk = chunkOf(from, at);
            MemorySegment into = bytes.asSlice(at, chunk.bytes());
            lock.run(() -> downloadChunk(stream, chunk, into, trace));
          }
        });
  }

  private void uploadChunk(
      StreamState stream, TensorReader reader, BufferRange to, TraceEmitter trace) {
    requireRunning("upload a tensor on", stream);
    try (StagingBlock block = staging.allocate(stream, "upload", to.bytes())) {
      lock.runUnlocked(() -> read(reader, block.bytes()));
      var copy = new Command.Copy(block.region(), to.region());
      var command = new StreamCommand.DeviceCommand("upload", List.of(to.write()), copy, null);
      enqueue("upload a tensor on", stream, command, block, trace);
    }
  }

  private void downloadChunk(
      StreamState stream, BufferRange from, MemorySegment into, TraceEmitter trace) {
    requireRunning("download a tensor on", stream);
    try (StagingBlock block = staging.allocate(stream, "download", from.bytes())) {
      var copy = new Command.Copy(from.region(), block.region());
      var command = new StreamCommand.DeviceCommand("download", List.of(from.read()), copy, null);
      enqueue("download a tensor on", stream, command, block, trace);
      var _ = stream.synchronize(trace, Deadline.NONE);
      lock.runUnlocked(() -> into.copyFrom(block.bytes()));
    }
  }

  private void enqueue(
      String verb,
      StreamState stream,
      StreamCommand command,
      StagingBlock block,
      TraceEmitter trace) {
    commands.awaitRoom(stream);
    requireRunning(verb, stream);
    try {
      commands.dispatch(stream, command, trace);
    } finally {
      block.markUsed();
    }
  }

  private void requireRunning(String verb, StreamState stream) {
    stream.requireOpen();
    captures.requireNotCaptured(verb, stream);
  }

  /** An empty range has one empty chunk, so that it is validated like any other. */
  private static BufferRange chunkOf(BufferRange range, long at) {
    return range.part(at, Math.min(CHUNK_BYTES, range.bytes() - at));
  }

  private static void read(TensorReader reader, MemorySegment into) {
    try {
      reader.read(into);
    } catch (IOException failure) {
      throw unchecked(failure);
    }
  }

  private static UncheckedIOException unchecked(IOException failure) {
    return new UncheckedIOException(failure.getMessage(), failure);
  }
}
