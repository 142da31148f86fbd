package dev.weir.intercept.opencl;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.intercept.RecordedProcess;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.Scheduler;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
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
public final class LayerSession implements RecordedProcess {
  private static final long MIN_PAUSE_NANOS = 50_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  /** Under hold every command waits for this thread. */
  private static final long MAX_HOLDING_PAUSE_NANOS = 500_000;

  private static final long STUCK_NANOS = 500_000_000;

  private final Greeting greeting;
  private final SocketChannel channel;
  private final RunContext context;
  private final boolean holding;
  private final @Nullable SchedulePlan plan;
  private final ByteBuffer unexpected = ByteBuffer.allocate(1);

  /** Gates wait here while the socket is full, since the layer may itself be waiting for room. */
  private final Deque<ByteBuffer> unsent = new ArrayDeque<>();

  LayerSession(
      Greeting greeting,
      SocketChannel channel,
      RunContext context,
      boolean holding,
      @Nullable SchedulePlan plan) {
    this.greeting = greeting;
    this.channel = channel;
    this.context = context;
    this.holding = holding;
    this.plan = plan;
  }

  @Override
  public String source() {
    return TraceProducer.OPENCL.source();
  }

  @Override
  public long pid() {
    return greeting.pid();
  }

  @Override
  public int rankOr(int inherited) {
    return LauncherEnvironment.stated(greeting.variables()).orElse(inherited);
  }

  @Override
  public void follow(Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    if (greeting.failure() != null) {
      throw new IOException(
          "the OpenCL layer cannot make its 8 MiB file beside %s: %s"
              .formatted(channel.getLocalAddress(), greeting.failure()));
    }
    try (var ring = new RingReader(Path.of(channel.getLocalAddress() + "-" + greeting.ring()))) {
      try {
        translate(ring, listener, idle, hungUp);
      } catch (RuntimeException | IOException | Error failure) {
        ring.tell(RingReader.Reader.STOPPED);
        throw failure;
      }
      String reason = ring.whyGivenUp();
      if (reason != null) {
        throw new IOException("the OpenCL layer stopped recording, since " + reason);
      }
    } finally {
      openAllGates();
    }
  }

  private void translate(
      RingReader ring, Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    SchedulerFeed shaking =
        plan == null ? null : new SchedulerFeed(new Scheduler(plan, pid()), this::open);
    try (var translator = new Translator(listener, context, holding ? this::open : null, shaking)) {
      translate(ring, translator, shaking, idle, hungUp);
    }
  }

  private void translate(
      RingReader ring,
      Translator translator,
      @Nullable SchedulerFeed shaking,
      Flushable idle,
      BooleanSupplier hungUp)
      throws IOException {
    long quiet = 0;
    while (true) {
      boolean stopped = hungUp.getAsBoolean();
      boolean last = stopped || hasClosed();
      if (last) {
        ring.tell(stopped ? RingReader.Reader.STOPPED : RingReader.Reader.ABANDONED);
      }
      for (RecordReader in = ring.next(); in != null; in = ring.next()) {
        translator.accept(ring.kind(), in);
        quiet = 0;
      }
      if (last) {
        // Where calls are missing, so may their releases be.
        translator.finish(ring.whyGivenUp() == null ? ring.ending() : RingReader.Ending.NOT_ENDED);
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

  private void openAllGates() {
    try {
      channel.shutdownOutput();
    } catch (IOException _) {
      // The process has ended.
    }
  }

  private boolean hasClosed() {
    try {
      return channel.read(unexpected.clear()) < 0;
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
