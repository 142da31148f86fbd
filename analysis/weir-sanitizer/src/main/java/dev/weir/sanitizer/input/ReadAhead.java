package dev.weir.sanitizer.input;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * Parses a trace on a thread of its own, a few batches ahead of the thread that takes its events. A
 * failure is thrown only after all the events before it. An event waits until its batch is full, so
 * this is for files, and not for a trace that is still arriving.
 *
 * <p>The batches form a ring. Those from {@code released} up to {@code filled} belong to the taker,
 * and the others to the parser. Handing one over allocates nothing, so running out of memory cannot
 * leave either thread waiting.
 */
final class ReadAhead implements EventSource, AutoCloseable {
  private static final int BATCHES = 4;
  private static final int BATCH_EVENTS = 2048;

  /** Ends a batch of long lines early, which bounds its memory unless the file is compressed. */
  private static final int BATCH_FILE_BYTES = 256 << 10;

  private static final class Batch {
    final @Nullable TraceEvent[] events = new TraceEvent[BATCH_EVENTS];
    final long[] lines = new long[BATCH_EVENTS];
    int size;
    boolean isLast;
    @Nullable Throwable failure;
  }

  private final CountingInputStream file;
  private final TraceReader reader;
  private final Batch[] ring = new Batch[BATCHES];

  // Guarded by this object's monitor.
  private long filled;
  private long released;
  private boolean closed;

  // The taker's own. It starts on an empty batch that is not in the ring.
  private Batch current = new Batch();
  private long taken;
  private int position;
  private long line;

  private ReadAhead(InputStream in, String name) {
    file = new CountingInputStream(in);
    reader = new TraceReader(file, name);
    for (int i = 0; i < BATCHES; i++) {
      ring[i] = new Batch();
    }
  }

  /** Starts to parse a stream, which the caller closes after closing this. */
  static ReadAhead start(InputStream in, String name) {
    var events = new ReadAhead(in, name);
    Thread.ofPlatform().daemon().name("weir-parser").start(events::parse);
    return events;
  }

  @Override
  public @Nullable TraceEvent next() throws TraceException {
    while (position == current.size) {
      if (current.isLast) {
        return end();
      }
      current = awaitFilled();
      position = 0;
    }
    line = current.lines[position];
    TraceEvent event = current.events[position];
    current.events[position++] = null;
    return event;
  }

  private @Nullable TraceEvent end() throws TraceException {
    line = reader.line();
    return switch (current.failure) {
      case null -> null;
      case TraceException malformed -> throw malformed;
      case Error error -> throw error;
      default -> throw (RuntimeException) current.failure;
    };
  }

  @Override
  public long line() {
    return line;
  }

  @Override
  public boolean isTruncated() {
    return current.isLast && reader.isTruncated();
  }

  /** Makes the parser's thread end, after the batch that it is filling. */
  @Override
  public synchronized void close() {
    closed = true;
    notifyAll();
  }

  private void parse() {
    for (Batch batch = awaitReleased(); batch != null; batch = awaitReleased()) {
      fill(batch);
      synchronized (this) {
        filled++;
        closed |= batch.isLast;
        notifyAll();
      }
    }
  }

  private void fill(Batch batch) {
    long limit = file.count + BATCH_FILE_BYTES;
    int size = 0;
    try {
      while (size < BATCH_EVENTS && file.count < limit) {
        TraceEvent event = reader.next();
        if (event == null) {
          batch.isLast = true;
          break;
        }
        batch.events[size] = event;
        batch.lines[size++] = reader.line();
      }
    } catch (TraceException | RuntimeException | Error failure) {
      batch.failure = failure;
      batch.isLast = true;
    }
    batch.size = size;
  }

  /** Returns null once no more batches are wanted. */
  private synchronized @Nullable Batch awaitReleased() {
    while (filled - released == BATCHES && !closed) {
      var _ = awaitChange();
    }
    return closed ? null : ring[(int) (filled % BATCHES)];
  }

  /**
   * Releases the current batch. An interrupt is left for the caller, as a file's read leaves it.
   */
  private synchronized Batch awaitFilled() {
    released = taken;
    notifyAll();
    boolean interrupted = false;
    while (taken == filled) {
      interrupted |= !awaitChange();
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return ring[(int) (taken++ % BATCHES)];
  }

  /** Returns false if it was interrupted. */
  @SuppressWarnings("WaitNotInLoop") // Its callers loop.
  private synchronized boolean awaitChange() {
    try {
      wait();
      return true;
    } catch (InterruptedException _) {
      return false;
    }
  }

  private static final class CountingInputStream extends FilterInputStream {
    long count;

    CountingInputStream(InputStream in) {
      super(in);
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int read = in.read(into, offset, length);
      count += Math.max(read, 0);
      return read;
    }
  }
}
