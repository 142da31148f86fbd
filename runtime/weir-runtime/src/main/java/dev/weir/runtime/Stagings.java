package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.dump.writer.PendingTensor;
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
 * Brings dumped bytes to the host through one small buffer for each busy queue: a piece is copied,
 * a callback stores it, and the queue's own order lets the next piece reuse the buffer. So no
 * stream waits for another, the host waits for none, and the pools see nothing. Guarded by the
 * gate.
 */
final class Stagings {
  static final long BYTES = 4 << 20;

  private static final class Staging {
    final HostMemory memory;

    /** Its pieces that are not yet stored. With none, any queue may take it. */
    final AtomicLong pending = new AtomicLong();

    CommandQueue queue;

    Staging(HostMemory memory, CommandQueue queue) {
      this.memory = memory;
      this.queue = queue;
    }
  }

  /** Watches the callback for one piece. */
  private record Piece(Staging staging, PendingTensor arrival, Observer stream)
      implements Observer {
    @Override
    public boolean starting() {
      boolean runs = stream.starting();
      if (!runs) {
        arrival.lose("its stream had failed or was aborted");
        finished();
      }
      return runs;
    }

    @Override
    public void failed(Throwable cause) {
      arrival.lose("storing it failed (" + cause + ")");
    }

    @Override
    public void finished() {
      staging.pending.decrementAndGet();
    }
  }

  private final Context context;
  private final List<Staging> stagings = new ArrayList<>();

  Stagings(Context context) {
    this.context = context;
  }

  void send(
      List<Region> parts,
      PendingTensor arrival,
      CommandQueue queue,
      boolean inOrder,
      Observer stream) {
    Staging staging;
    try {
      staging = stagingFor(queue);
    } catch (DeviceException full) {
      arrival.lose("there is no host memory to copy it through (" + full.getMessage() + ")");
      return;
    }
    for (Region part : parts) {
      // An empty part is one piece too, so that an empty tensor arrives.
      for (long at = 0; at == 0 || at < part.bytes(); at += BYTES) {
        long bytes = Math.min(BYTES, part.bytes() - at);
        // It counts from before the copy, so that one which the driver took keeps the buffer.
        staging.pending.incrementAndGet();
        serialise(queue, inOrder);
        queue.copy(
            new Region(part.memory(), part.offset() + at, bytes, part.name()),
            new Region(staging.memory, 0, bytes, "dump"),
            stream);
        serialise(queue, inOrder);
        queue.callback(
            () -> arrival.write(staging.memory.segment().asSlice(0, bytes)),
            new Piece(staging, arrival, stream));
      }
    }
    serialise(queue, inOrder);
  }

  void close() {
    var failures = new FailureCollector();
    failures.attemptEach(stagings, staging -> staging.memory.close());
    stagings.clear();
    failures.throwIfAny();
  }

  private Staging stagingFor(CommandQueue queue) {
    Staging chosen = null;
    for (Staging staging : stagings) {
      if (staging.queue.equals(queue)) {
        return staging;
      }
      chosen = staging.pending.get() == 0 ? staging : chosen;
    }
    if (chosen == null) {
      chosen = new Staging(context.allocateHost(BYTES), queue);
      stagings.add(chosen);
    }
    chosen.queue = queue;
    return chosen;
  }

  private static void serialise(CommandQueue queue, boolean inOrder) {
    if (!inOrder) {
      try (Fence fence = queue.mark()) {
        queue.await(fence);
      }
    }
  }
}
