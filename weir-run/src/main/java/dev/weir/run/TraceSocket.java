package dev.weir.run;

import dev.weir.run.scratch.Scratch;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The Unix socket to which a run's processes send their traces, in a folder private to the user.
 */
final class TraceSocket implements Closeable {
  private static final int BACKLOG = 4096;

  private final Scratch scratch = Scratch.create();
  private final Path path = scratch.folder().resolve("trace");
  private final ServerSocketChannel server;
  private final Selector selector;

  TraceSocket() throws IOException {
    server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    server.bind(UnixDomainSocketAddress.of(path), BACKLOG).configureBlocking(false);
    selector = Selector.open();
    server.register(selector, SelectionKey.OP_ACCEPT);
  }

  Path path() {
    return path;
  }

  /** A process that has connected, if one is waiting. */
  @Nullable SocketChannel accept() throws IOException {
    return server.accept();
  }

  /** Waits for a connection, for {@link #wake}, or for some time. */
  void pause(long millis) throws IOException {
    selector.select(millis);
    selector.selectedKeys().clear();
  }

  void wake() {
    selector.wakeup();
  }

  @Override
  public void close() throws IOException {
    try (scratch;
        server) {
      selector.close();
    }
  }
}
