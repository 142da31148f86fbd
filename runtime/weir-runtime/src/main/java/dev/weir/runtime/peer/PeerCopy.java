package dev.weir.runtime.peer;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.command.AccessValidation;
import dev.weir.runtime.command.CommandObserver;
import dev.weir.runtime.command.StreamCommand.DeviceCommand;
import dev.weir.runtime.driver.HostCopies;
import dev.weir.runtime.graph.GraphCapture;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.stream.StreamPosition;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One call that copies between a buffer of its stream's device, the <em>local</em> one, and a
 * buffer of another device, the <em>remote</em> one. The trace shows one command, however many the
 * drivers receive.
 *
 * <p>Whatever may block comes first, under one device's lock at a time. Then the call is validated
 * again, traced and enqueued under both locks.
 */
public final class PeerCopy {
  private final StreamState stream;
  private final DeviceCommand command;
  private final Command.Copy2D copy;
  private final BufferAccess read;
  private final BufferAccess write;
  private final PeerEndpoint source;
  private final PeerEndpoint target;
  private final PeerEndpoint local;
  private final PeerEndpoint remote;

  /** The command copies a buffer of {@code source} to a buffer of {@code target}. */
  public PeerCopy(
      StreamState stream, DeviceCommand command, PeerEndpoint source, PeerEndpoint target) {
    this.stream = stream;
    this.command = command;
    this.source = source;
    this.target = target;
    copy = Chunks.whole(command.command());
    read = command.accesses().getFirst();
    write = command.accesses().getLast();
    local = source.device() == stream.device() ? source : target;
    remote = source.device() == stream.device() ? target : source;
  }

  /** Call this with no lock. */
  public void enqueue() {
    requireRelatedDevices();
    TraceEmitter trace = local.tracer().beginCall();
    var _ = local.lock().callWith(remote.lock(), () -> validate(trace));
    List<Command.Copy2D> chunks = needsStaging() ? Chunks.split(copy) : List.of();
    PeerLink link = remote.lock().call(this::acquireLink);
    try (Staging down = takeStaging(source, read, link, chunks);
        Staging up = takeStaging(target, write, link, chunks)) {
      var steps = new Steps(link, chunks, down, up, remote.equals(source) ? down : up);
      while (!local.lock().callWith(remote.lock(), () -> tryEnqueue(steps, trace))) {
        local.awaitRoom(stream.timeline(), steps.ticks(), stream);
        if (steps.remoteStaging != null) {
          remote.awaitRoom(steps.remoteStaging.timeline(), steps.ticks(), stream);
        }
      }
    } finally {
      remote.lock().run(() -> link.callers--);
    }
  }

  /**
   * What the copy's commands need.
   *
   * @param chunks none, unless the copy passes through staging
   * @param remoteStaging whichever of {@code down} and {@code up} is the remote device's
   */
  private record Steps(
      PeerLink link,
      List<Command.Copy2D> chunks,
      @Nullable Staging down,
      @Nullable Staging up,
      @Nullable Staging remoteStaging) {
    /** The most ticks that they add to a timeline, beyond those of a plain command. */
    int ticks() {
      return chunks.size() * StagedTransfer.TICKS_PER_CHUNK;
    }
  }

  private void requireRelatedDevices() {
    if (local.device() != stream.device()) {
      throw refusal(
          "on %s of %s; use a stream of one of those two devices"
              .formatted(stream, stream.device()));
    }
    if (!local.device().hasTracerOf(remote.device())) {
      throw refusal("since they have different tracers; open both devices with one tracer");
    }
  }

  private IllegalArgumentException refusal(String reason) {
    return new IllegalArgumentException(
        "cannot copy %s of %s to %s of %s %s"
            .formatted(read.range(), source.device(), write.range(), target.device(), reason));
  }

  private boolean validate(TraceEmitter trace) {
    stream.requireOpen();
    GraphCapture capture = local.captures().receiving(stream);
    if (capture != null) {
      throw new IllegalStateException(
          "graph %s of %s cannot capture a copy from %s to %s, since a graph uses one device; make the copy before or after the replay"
              .formatted(capture.graph(), local.device(), source.device(), target.device()));
    }
    for (BufferAccess access : command.accesses()) {
      AccessValidation.requireOpen(
          stream, null, command.name(), access.range(), access.writes(), trace);
    }
    return true;
  }

  private PeerLink acquireLink() {
    remote.lock().requireOpen();
    return remote.links().acquire(stream);
  }

  private boolean needsStaging() {
    Memory from = copy.from().memory();
    Memory to = copy.to().memory();
    if (from instanceof HostMemory || to instanceof HostMemory) {
      return !isWithinHost();
    }
    return !(copy.rows() == 1
        && source.device().hasDriverOf(target.device())
        && source.enablePeerCopies(to)
        && target.enablePeerCopies(from));
  }

  private boolean isWithinHost() {
    return copy.from().memory() instanceof HostMemory && copy.to().memory() instanceof HostMemory;
  }

  private @Nullable Staging takeStaging(
      PeerEndpoint side, BufferAccess access, PeerLink link, List<Command.Copy2D> chunks) {
    if (chunks.isEmpty() || access.range().region().memory() instanceof HostMemory) {
      return null;
    }
    StreamTimeline timeline =
        side.equals(local)
            ? stream.timeline()
            : side.lock()
                .call(
                    () -> {
                      access.allocation().owner().requireOpen();
                      return link.transfers();
                    });
    return new Staging(
        side, access.allocation().owner(), timeline, Chunks.bytesOf(chunks.getFirst()));
  }

  /** Returns false, and does nothing, if a driver's queue has no room for the commands. */
  private boolean tryEnqueue(Steps steps, TraceEmitter trace) {
    var _ = validate(trace);
    StreamTimeline timeline = stream.timeline();
    Staging remoteStaging = steps.remoteStaging;
    if (local.isFull(timeline, steps.ticks())
        || (remoteStaging != null && remote.isFull(remoteStaging.timeline(), steps.ticks()))) {
      return false;
    }
    stream.prepareEnqueue();
    CommandQueue queue = timeline.nextCommand();
    StreamPosition position = stream.position();
    trace.launch(stream.id(), command.name(), command.accesses());
    target.dumper().hostWrites(write.allocation());
    try {
      send(steps, queue, new CommandObserver(position, command.kind(), command.name(), trace));
    } catch (RuntimeException refusal) {
      String message =
          "a copy between devices on %s was cut short: %s".formatted(stream, refusal.getMessage());
      position.failure().fail(position.batchStart(), new DeviceException(message, refusal));
      if (remoteStaging != null) {
        // The two devices may not have got as far as waiting for each other.
        remoteAccess().range().usedBy(timeline, remoteStaging.timeline());
        remoteStaging.alsoUsedBy(steps.link.proxy());
      }
      throw refusal;
    } finally {
      keepBuffers(steps.link);
    }
    return true;
  }

  private void send(Steps steps, CommandQueue queue, CommandObserver observer) {
    if (copy.from().bytes() == 0 || !observer.starting()) {
      return;
    }
    if (!steps.chunks.isEmpty()) {
      boolean sameDriver = source.device().hasDriverOf(target.device());
      new StagedTransfer(stream.timeline(), steps.down, steps.up, sameDriver, observer)
          .enqueue(steps.chunks);
    } else if (isWithinHost()) {
      queue.callback(() -> HostCopies.copy(copy), observer);
    } else {
      command.command().enqueue(queue, observer);
    }
  }

  /** Makes both pools keep the memory until the stream has run its latest command. */
  private void keepBuffers(PeerLink link) {
    StreamTimeline timeline = stream.timeline();
    (local.equals(source) ? read : write).range().usedBy(timeline);
    link.follow(timeline);
    remoteAccess().range().usedBy(timeline, link.proxy());
  }

  private BufferAccess remoteAccess() {
    return remote.equals(source) ? read : write;
  }
}
