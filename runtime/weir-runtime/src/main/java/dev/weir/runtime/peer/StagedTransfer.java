package dev.weir.runtime.peer;

import dev.weir.runtime.driver.HostCopies;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.timeline.Timepoint;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Enqueues the steps of one copy that passes through the host. Both devices' locks must be held.
 *
 * <p>A driver copies only its own memory. So each chunk is downloaded to the source's staging,
 * copied to the target's staging by a callback on the program's stream, and uploaded from there. A
 * side that the host can access has no staging. Every step waits for the one before it, and the
 * program's stream waits for the last.
 */
final class StagedTransfer {
  /** The most ticks that a chunk adds to a timeline: three steps, each after a wait. */
  static final int TICKS_PER_CHUNK = 6;

  /** Lets a copy into staging run on a failed stream, since the upload may not be skippable. */
  private record UnskippedObserver(Observer observer) implements Observer {
    @Override
    public boolean starting() {
      return true;
    }

    @Override
    public void failed(Throwable cause) {
      observer.failed(cause);
    }

    @Override
    public void finished() {}
  }

  private final StreamTimeline stream;
  private final @Nullable Staging source;
  private final @Nullable Staging target;
  private final boolean sameDriver;
  private final Observer observer;

  /** The timeline that has the latest step. */
  private StreamTimeline current;

  StagedTransfer(
      StreamTimeline stream,
      @Nullable Staging source,
      @Nullable Staging target,
      boolean sameDriver,
      Observer observer) {
    this.stream = stream;
    this.source = source;
    this.target = target;
    this.sameDriver = sameDriver;
    this.observer = observer;
    current = stream;
  }

  void enqueue(List<Command.Copy2D> chunks) {
    chunks.forEach(this::enqueue);
    continueOn(stream);
    if (source != null && source.timeline() != stream) {
      // Its staging is freed in its own order, and the stream's last callback still reads that.
      continueOn(source.timeline());
    }
  }

  private void enqueue(Command.Copy2D chunk) {
    long rowBytes = chunk.from().bytes();
    Command.Copy2D rest = chunk;
    if (source != null) {
      Region staged = source.region(rowBytes);
      Chunks.toCommand(Chunks.to(staged, chunk)).enqueue(nextStep(source.timeline()), observer);
      rest = Chunks.from(staged, chunk);
    }
    if (target == null) {
      copyOnHost(rest, observer);
    } else {
      Region staged = target.region(rowBytes);
      copyOnHost(Chunks.to(staged, rest), new UnskippedObserver(observer));
      Chunks.toCommand(Chunks.from(staged, chunk)).enqueue(nextStep(target.timeline()), observer);
    }
  }

  private void copyOnHost(Command.Copy2D copy, Observer watcher) {
    nextStep(stream).callback(() -> HostCopies.copy(copy), watcher);
  }

  private CommandQueue nextStep(StreamTimeline timeline) {
    continueOn(timeline);
    return timeline.nextCommand();
  }

  /** Makes a timeline's later commands wait for the latest step. */
  private void continueOn(StreamTimeline next) {
    if (next == current && next.isInOrder()) {
      return;
    }
    Timepoint latest = current.mark();
    try {
      next.orderAfter(latest, sameDriver || next == current);
    } finally {
      latest.release();
    }
    current = next;
  }
}
