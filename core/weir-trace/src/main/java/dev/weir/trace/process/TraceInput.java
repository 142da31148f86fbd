package dev.weir.trace.process;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.ReadableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Receives the bytes of one connection to {@code weir run}, without blocking. One thread at a time
 * may use it.
 *
 * <p>A Java process may ask for a {@link ByteRing}, which saves it a system call for each event. It
 * gets one once its trace is long enough to repay the mapping, and moves there when it notices. If
 * either side cannot map the ring, the trace stays on the socket.
 */
public final class TraceInput implements Closeable {
  static final int BYTES_BEFORE_RING = 64 << 10;

  private static final int REQUEST_BYTES = RingOutput.REQUEST.length() + RingOutput.NAME_DIGITS + 1;
  private static final Pattern REQUEST =
      Pattern.compile(RingOutput.REQUEST + "([0-9a-f]{" + RingOutput.NAME_DIGITS + "})\n");

  private final ReadableByteChannel socket;
  private final Path ringFolder;
  private @Nullable Path ringFile;
  private @Nullable ByteRing ring;
  private long socketBytes;
  private boolean readsRing;

  /**
   * Reads a non-blocking channel, which the caller closes.
   *
   * @param socketPath where the channel was accepted
   */
  public TraceInput(ReadableByteChannel socket, Path socketPath) {
    this.socket = socket;
    ringFolder = ringFolder(socketPath);
  }

  /** The folder for a socket's rings. Processes ask for a ring only if it exists. */
  public static Path ringFolder(Path socketPath) {
    return socketPath.resolveSibling(socketPath.getFileName() + ByteRing.FOLDER_SUFFIX);
  }

  /**
   * Takes note if a connection starts with a request for a ring, which is no part of its trace.
   *
   * @param head at least the connection's first line
   * @return the length of the request, or 0 if there is none
   */
  public int acceptRequest(byte[] head) {
    Matcher request =
        REQUEST.matcher(new String(head, 0, Math.min(head.length, REQUEST_BYTES), US_ASCII));
    if (!request.matches()) {
      return 0;
    }
    ringFile = ringFolder.resolve(request.group(1));
    return REQUEST_BYTES;
  }

  /** Reads what has arrived. Returns the count of bytes, which may be 0, or -1 at the end. */
  public int poll(byte[] bytes, int offset, int length) throws IOException {
    if (ring == null) {
      return pollSocket(bytes, offset, length);
    }
    // The order matters. Once the ring has bytes, all those of the socket have arrived. And once
    // the socket has ended, all those of the ring have.
    boolean moved = !ring.isEmpty();
    if (moved && readsRing) {
      return ring.poll(bytes, offset, length);
    }
    int count = pollSocket(bytes, offset, length);
    if (count > 0 || (!moved && (count == 0 || ring.isEmpty()))) {
      return count;
    }
    readsRing = true;
    deleteRingFile();
    return ring.poll(bytes, offset, length);
  }

  @Override
  public void close() {
    if (ring != null) {
      ring.markReaderGone();
      deleteRingFile();
    }
  }

  private int pollSocket(byte[] bytes, int offset, int length) throws IOException {
    int count = socket.read(ByteBuffer.wrap(bytes, offset, length));
    socketBytes += Math.max(count, 0);
    if (ring == null && ringFile != null && socketBytes >= BYTES_BEFORE_RING) {
      try {
        ring = ByteRing.create(ringFile);
      } catch (IOException _) {
        // Without disk space or descriptors for a ring, the socket still carries everything.
        ringFile = null;
      }
    }
    return count;
  }

  private void deleteRingFile() {
    try {
      if (ringFile != null) {
        Files.deleteIfExists(ringFile);
      }
    } catch (IOException _) {
      // It goes with its folder at the end of the run.
    }
    ringFile = null;
  }
}
