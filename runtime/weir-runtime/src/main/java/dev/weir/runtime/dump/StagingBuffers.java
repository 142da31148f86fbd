package dev.weir.runtime.dump;

import dev.weir.base.failure.FailureCollector;
import dev.weir.dump.writer.PendingTensor;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Copies dumped bytes to the host through one small pinned buffer for each busy queue. Guarded by
 * the device's lock.
 *
 * <p>A chunk is copied, a callback stores it, and the queue's own order lets the next chunk reuse
 * the buffer. So no stream waits for another, the host does not wait, and the memory pools are not
 * involved.
 */
final class StagingBuffers {
  private static final long CHUNK_BYTES = 4 << 20;

  private static final class StagingBuffer {
    final HostMemory memory;

    /** How many of its chunks are not stored yet. With none, any queue may take the buffer. */
    final AtomicLong pending = new AtomicLong();

    CommandQueue queue;

    StagingBuffer(HostMemory memory, CommandQueue queue) {
      this.memory = memory;
      this.queue = queue;
    }
  }

  /** Observes the callback that stores one chunk. */
  private record ChunkObserver(StagingBuffer buffer, PendingTensor tensor, Observer dump)
      implements Observer {
    @Override
    public boolean starting() {
      boolean runs = dump.starting();
      if (!runs) {
        tensor.abandon("its stream had failed or was aborted");
        finished();
      }
      return runs;
    }

    @Override
    public void failed(Throwable cause) {
      tensor.abandon("storing it failed (" + cause + ")");
    }

    @Override
    public void finished() {
      buffer.pending.decrementAndGet();
    }
  }

  private final Context context;
  private final List<StagingBuffer> buffers = new ArrayList<>();

  StagingBuffers(Context context) {
    this.context = context;
  }

  void enqueueCopy(
      List<Region> parts,
      PendingTensor tensor,
      CommandQueue queue,
      boolean inOrder,
      Observer observer) {
    StagingBuffer buffer;
    try {
      buffer = bufferFor(queue);
    } catch (DeviceException full) {
      tensor.abandon("there is no host memory to copy it through (" + full.getMessage() + ")");
      return;
    }
    for (Region part : parts) {
      // An empty part still has one chunk, so that an empty tensor is stored too.
      for (long at = 0; at == 0 || at < part.bytes(); at += CHUNK_BYTES) {
        long bytes = Math.min(CHUNK_BYTES, part.bytes() - at);
        // Counted first, so that the buffer stays taken if the driver accepts only the copy.
        buffer.pending.incrementAndGet();
        enqueueBarrier(queue, inOrder);
        queue.copy(
            new Region(part.memory(), part.offset() + at, bytes, part.name()),
            new Region(buffer.memory, 0, bytes, "dump"),
            observer);
        enqueueBarrier(queue, inOrder);
        queue.callback(
            () -> tensor.write(buffer.memory.segment().asSlice(0, bytes)),
            new ChunkObserver(buffer, tensor, observer));
      }
    }
    enqueueBarrier(queue, inOrder);
  }

  void close() {
    var failures = new FailureCollector();
    failures.attemptEach(buffers, buffer -> buffer.memory.close());
    buffers.clear();
    failures.throwIfAny();
  }

  private StagingBuffer bufferFor(CommandQueue queue) {
    StagingBuffer chosen = null;
    for (StagingBuffer buffer : buffers) {
      if (buffer.queue.equals(queue)) {
        return buffer;
      }
      chosen = buffer.pending.get() == 0 ? buffer : chosen;
    }
    if (chosen == null) {
      chosen = new StagingBuffer(context.allocateHost(CHUNK_BYTES), queue);
      buffers.add(chosen);
    }
    chosen.queue = queue;
    return chosen;
  }

  private static void enqueueBarrier(CommandQueue queue, boolean inOrder) {
    if (!inOrder) {
      try (Fence fence = queue.mark()) {
        queue.await(fence);
      }
    }
  }
}
