package dev.weir.run.shake;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.RandomAccessFile;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * Gives every run the same standard input. It is read only as fast as a run takes it, and kept in a
 * file, so input that never ends, or never comes, holds nothing up.
 */
final class StdinReplay implements Closeable {
  private static final int CHUNK_BYTES = 64 << 10;

  private final InputStream source;
  private final RandomAccessFile spool;
  private final Object reading = new Object();
  private volatile long length;
  private volatile @Nullable IOException spoolFailure;
  private boolean ended;

  StdinReplay(InputStream source, Path file) throws IOException {
    this.source = source;
    spool = new RandomAccessFile(file.toFile(), "rw");
  }

  /** Writes it to a run, from its start, on a thread of its own. */
  void feed(OutputStream run) {
    Thread.ofPlatform()
        .daemon()
        .name("weir-input")
        .start(
            () -> {
              try (run) {
                byte[] chunk = new byte[CHUNK_BYTES];
                for (long at = 0; at < length || fetch(at, chunk); ) {
                  int count = read(at, chunk);
                  run.write(chunk, 0, count);
                  run.flush();
                  at += count;
                }
              } catch (IOException _) {
                // The run has ended, or has closed its input.
              }
            });
  }

  /** Throws if a run got less than all of it. */
  void requireWhole() throws IOException {
    IOException failure = spoolFailure;
    if (failure != null) {
      throw new IOException(
          "standard input cannot be kept for every run: " + failure.getMessage(), failure);
    }
  }

  @Override
  public void close() throws IOException {
    synchronized (spool) {
      spool.close();
    }
  }

  /** Returns whether there is a byte at this position, and blocks until the source shows that. */
  private boolean fetch(long at, byte[] chunk) throws IOException {
    synchronized (reading) {
      while (at == length && !ended) {
        int count = source.read(chunk);
        ended = count < 0;
        append(at, chunk, Math.max(count, 0));
      }
      return at < length;
    }
  }

  private void append(long at, byte[] chunk, int count) throws IOException {
    synchronized (spool) {
      try {
        spool.seek(at);
        spool.write(chunk, 0, count);
        length = at + count;
      } catch (IOException failure) {
        spoolFailure = failure;
        throw failure;
      }
    }
  }

  private int read(long at, byte[] chunk) throws IOException {
    synchronized (spool) {
      spool.seek(at);
      return spool.read(chunk);
    }
  }
}
