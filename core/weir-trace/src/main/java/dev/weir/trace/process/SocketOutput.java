package dev.weir.trace.process;

import java.io.IOException;
import java.io.OutputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.concurrent.locks.LockSupport;

/**
 * Writes to a Unix socket from the program's own threads. A blocking channel is closed permanently
 * when an interrupted thread uses it, so this channel is non-blocking, and a write polls while the
 * socket is full.
 */
final class SocketOutput extends OutputStream {
  static final long FULL_WAIT_NANOS = 100_000;

  private final SocketChannel channel;

  private SocketOutput(SocketChannel channel) {
    this.channel = channel;
  }

  static SocketOutput connect(Path socket) throws IOException {
    boolean interrupted = Thread.interrupted();
    try {
      SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket));
      channel.configureBlocking(false);
      return new SocketOutput(channel);
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value}, 0, 1);
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    ByteBuffer rest = ByteBuffer.wrap(bytes, offset, length);
    while (rest.hasRemaining()) {
      if (channel.write(rest) == 0) {
        LockSupport.parkNanos(FULL_WAIT_NANOS);
      }
    }
  }

  /** Whether the other side has closed the socket. It never sends anything. */
  boolean isClosedByPeer() throws IOException {
    return channel.read(ByteBuffer.allocate(1)) < 0;
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
