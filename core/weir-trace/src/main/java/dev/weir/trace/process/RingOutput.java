package dev.weir.trace.process;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HexFormat;
import java.util.Random;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Sends a trace to {@code weir run}: first over the socket, and then through a {@link ByteRing} if
 * {@link TraceInput} provides one. It never returns to the socket, which stays open so that each
 * side can tell when the other has ended.
 */
final class RingOutput extends OutputStream {
  /** Starts a connection's first line, which then names the ring in hexadecimal digits. */
  static final String REQUEST = "weir-ring ";

  static final int NAME_DIGITS = 16;

  /** Looking for the ring costs about as much as one write to the socket. */
  static final int WRITES_PER_LOOK = 64;

  private final SocketOutput socket;
  private final Path file;
  private @Nullable ByteRing ring;
  private long socketWrites;

  private RingOutput(SocketOutput socket, Path file) {
    this.socket = socket;
    this.file = file;
  }

  /** Connects, and asks for a ring if the listener has a folder for them. */
  static OutputStream connect(Path socketPath) throws IOException {
    SocketOutput socket = SocketOutput.connect(socketPath);
    Path folder = TraceInput.ringFolder(socketPath);
    if (!Files.isDirectory(folder)) {
      return socket;
    }
    // Process ids repeat across containers, and one process may load this class twice.
    String name = HexFormat.of().toHexDigits(new Random().nextLong());
    socket.write((REQUEST + name + "\n").getBytes(US_ASCII));
    return new RingOutput(socket, folder.resolve(name));
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  /** Bytes that fit in the ring arrive together, so a kill does not cut a line. */
  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    if (ring == null && ++socketWrites % WRITES_PER_LOOK == 0) {
      ring = mapIfProvided();
    }
    if (ring == null) {
      socket.write(bytes, offset, length);
      return;
    }
    for (int sent = 0; sent < length; ) {
      int count = Math.min(length - sent, ByteRing.CAPACITY);
      if (ring.isReaderGone()) {
        throw readerGone();
      } else if (ring.offer(bytes, offset + sent, count)) {
        sent += count;
      } else if (socket.isClosedByPeer()) {
        throw readerGone();
      } else {
        LockSupport.parkNanos(SocketOutput.FULL_WAIT_NANOS);
      }
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private @Nullable ByteRing mapIfProvided() {
    try {
      return Files.exists(file) ? ByteRing.map(file) : null;
    } catch (IOException _) {
      // The thread may have been interrupted, or have no descriptor. The socket still works.
      return null;
    }
  }

  /** What a write to the socket would have thrown. */
  private static IOException readerGone() {
    return new IOException("Broken pipe");
  }
}
