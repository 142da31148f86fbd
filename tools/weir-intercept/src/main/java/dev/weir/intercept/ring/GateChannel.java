package dev.weir.intercept.ring;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.ArrayDeque;
import java.util.Deque;

/** Weir's end of a recorded process's socket, over which it opens gates; see {@code gate.c}. */
public final class GateChannel {
  private final SocketChannel channel;
  private final ByteBuffer unexpected = ByteBuffer.allocate(1);

  /** Gates wait here while the socket is full, since the process may be waiting for ring space. */
  private final Deque<ByteBuffer> unsent = new ArrayDeque<>();

  /** The channel must be non-blocking. */
  public GateChannel(SocketChannel channel) {
    this.channel = channel;
  }

  /** Lets the command or the thread behind a gate proceed. */
  public void open(long gate) {
    unsent.add(ByteBuffer.allocate(Long.BYTES).order(ByteOrder.nativeOrder()).putLong(0, gate));
    flush();
  }

  /** Sends as many of the gates that are still to be opened as the socket will take. */
  public void flush() {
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

  /** Opens every gate, now and from now on. */
  public void openAll() {
    try {
      channel.shutdownOutput();
    } catch (IOException _) {
      // The process has ended.
    }
  }

  /** Whether the process has closed its end, as it does by ending. */
  public boolean isClosedByProcess() {
    try {
      return channel.read(unexpected.clear()) < 0;
    } catch (IOException _) {
      // It ended with a gate unread, which resets the connection.
      return true;
    }
  }
}
