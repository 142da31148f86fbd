package dev.weir.run.opencl;

import dev.weir.run.direction.Directions;
import dev.weir.runtime.shake.Plan;
import dev.weir.runtime.shake.Scheduler;
import dev.weir.trace.TraceEvent;
import java.io.Flushable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Follows the layer of one process until that process ends. */
public final class Recording {
  private static final long MIN_PAUSE_NANOS = 50_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  /** Under hold every command waits for this thread. */
  private static final long MAX_HOLDING_PAUSE_NANOS = 500_000;

  private static final long STUCK_NANOS = 500_000_000;

  private final long pid;
  private final Path file;
  private final SocketChannel channel;
  private final Directions directions;
  private final boolean holding;
  private final @Nullable Shaking shaking;

  /** Gates wait here while the socket is full, since the layer may itself be waiting for room. */
  private final Deque<ByteBuffer> unsent = new ArrayDeque<>();

  Recording(
      long pid,
      Path file,
      SocketChannel channel,
      Directions directions,
      boolean holding,
      @Nullable Plan plan) {
    shaking = plan == null ? null : new Shaking(new Scheduler(plan, pid), this::open);
    this.pid = pid;
    this.file = file;
    this.channel = channel;
    this.directions = directions;
    this.holding = holding;
  }

  /** Whose it is. */
  public long pid() {
    return pid;
  }

  /** The process's rank, or {@code inherited} if it has none of its own. */
  public int rankOr(int inherited) {
    return inherited;
  }

  /**
   * Hands on the trace, without a header, until the process ends or {@code hungUp} says so.
   *
   * @param idle flushed whenever nothing more has arrived
   * @throws IOException if the process could not be recorded to its end
   */
  public void follow(Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    try (var ring = new Ring(file);
        var translator =
            new Translator(listener, directions, holding ? this::open : null, shaking)) {
      try {
        translate(ring, translator, idle, hungUp);
      } catch (RuntimeException | IOException | Error failure) {
        // The program goes on: closing this side opens its gates, and its records are passed over.
        channel.shutdownOutput();
        while (!hasEnded(hungUp)) {
          ring.discard();
          LockSupport.parkNanos(MIN_PAUSE_NANOS);
        }
        throw failure;
      }
      if (ring.gaveUp()) {
        throw new IOException("the OpenCL layer stopped recording");
      }
    }
  }

  private void translate(Ring ring, Translator translator, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    long quiet = 0;
    while (true) {
      boolean last = hasEnded(hungUp);
      if (last) {
        ring.abandon();
      }
      for (Fields in = ring.next(); in != null; in = ring.next()) {
        translator.accept(ring.kind(), in);
        quiet = 0;
      }
      if (last) {
        translator.finish(ring.exited());
        return;
      }
      if (quiet >= STUCK_NANOS) {
        translator.stuck();
      }
      if (shaking != null) {
        shaking.tick();
      }
      send();
      idle.flush();
      long pause =
          Math.clamp(quiet, MIN_PAUSE_NANOS, holding ? MAX_HOLDING_PAUSE_NANOS : MAX_PAUSE_NANOS);
      LockSupport.parkNanos(pause);
      quiet += pause;
    }
  }

  private boolean hasEnded(BooleanSupplier hungUp) {
    try {
      return hungUp.getAsBoolean() || channel.read(ByteBuffer.allocate(1)) < 0;
    } catch (IOException _) {
      // It ended with a gate unread, which resets the connection.
      return true;
    }
  }

  private void open(long gate) {
    unsent.add(ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder()).putLong(0, gate));
    send();
  }

  private void send() {
    try {
      while (!unsent.isEmpty() && channel.write(unsent.element()) > 0) {
        if (!unsent.element().hasRemaining()) {
          unsent.remove();
        }
      }
    } catch (IOException _) {
      // The process has ended, and what it recorded is still read.
      unsent.clear();
    }
  }
}
