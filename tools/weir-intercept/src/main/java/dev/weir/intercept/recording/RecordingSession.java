package dev.weir.intercept.recording;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.intercept.RecordedProcess;
import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.GateChannel;
import dev.weir.intercept.ring.Greeting;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.ring.RingReader;
import dev.weir.trace.TraceEvent;
import java.io.Flushable;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** Reads one process's ring and feeds its translator, until the process ends. */
final class RecordingSession implements RecordedProcess {
  private static final long MIN_PAUSE_NANOS = 50_000;
  private static final long MAX_PAUSE_NANOS = 5_000_000;

  /** With gates on, every command waits for this thread. */
  private static final long MAX_GATED_PAUSE_NANOS = 500_000;

  private static final long STALL_NANOS = 500_000_000;

  private final NativeApi api;
  private final Greeting greeting;
  private final SocketChannel channel;
  private final GateChannel gates;
  private final boolean gated;
  private final CallTranslator.Factory translators;

  RecordingSession(
      NativeApi api,
      Greeting greeting,
      SocketChannel channel,
      boolean gated,
      CallTranslator.Factory translators) {
    this.api = api;
    this.greeting = greeting;
    this.channel = channel;
    this.gated = gated;
    this.translators = translators;
    gates = new GateChannel(channel);
  }

  @Override
  public String source() {
    return api.source();
  }

  @Override
  public long pid() {
    return greeting.pid();
  }

  @Override
  public int rankOr(int inherited) {
    return LauncherEnvironment.statedRank(greeting.variables()).orElse(inherited);
  }

  @Override
  public void follow(Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    if (greeting.failure() != null) {
      throw new IOException(
          "%s cannot make its 8 MiB file beside %s: %s"
              .formatted(api.hookName(), channel.getLocalAddress(), greeting.failure()));
    }
    try (var ring = new RingReader(Path.of(channel.getLocalAddress() + "-" + greeting.ring()))) {
      try {
        translate(ring, listener, idle, hungUp);
      } catch (RuntimeException | IOException | Error failure) {
        ring.announce(RingReader.ReaderState.STOPPED);
        throw failure;
      }
      String reason = ring.stopReason();
      if (reason != null) {
        throw new IOException(api.hookName() + " stopped recording, since " + reason);
      }
    } finally {
      gates.openAll();
    }
  }

  private void translate(
      RingReader ring, Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    try (CallTranslator translator =
        translators.create(pid(), listener, gated ? gates::open : null)) {
      poll(ring, translator, idle, hungUp);
    }
  }

  private void poll(
      RingReader ring, CallTranslator translator, Flushable idle, BooleanSupplier hungUp)
      throws IOException {
    long quietNanos = 0;
    while (true) {
      boolean stopped = hungUp.getAsBoolean();
      boolean last = stopped || gates.isClosedByProcess();
      if (last) {
        ring.announce(stopped ? RingReader.ReaderState.STOPPED : RingReader.ReaderState.ABANDONED);
      }
      for (RecordReader in = ring.next(); in != null; in = ring.next()) {
        translator.accept(ring.kind(), in);
        quietNanos = 0;
      }
      if (last) {
        // If calls are missing, releases may be among them, so no leak may be reported.
        translator.finish(ring.stopReason() == null ? ring.exitState() : ExitState.NOT_EXITED);
        return;
      }
      if (quietNanos >= STALL_NANOS) {
        translator.onStall();
      }
      translator.tick();
      gates.flush();
      idle.flush();
      long pause =
          Math.clamp(quietNanos, MIN_PAUSE_NANOS, gated ? MAX_GATED_PAUSE_NANOS : MAX_PAUSE_NANOS);
      LockSupport.parkNanos(pause);
      quietNanos += pause;
    }
  }
}
