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
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The Unix sockets to which a run's processes send their traces, in a folder private to the user.
 * Each worker has its own, so that a process need not say whose it is.
 */
final class TraceSocket implements Closeable {
  private static final int BACKLOG = 4096;

  private final Scratch scratch = Scratch.create();
  private final List<ServerSocketChannel> servers = new ArrayList<>();
  private final Selector selector = Selector.open();

  TraceSocket(int workers) throws IOException {
    for (int worker = 0; worker < workers; worker++) {
      ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
      servers.add(server);
      server.bind(UnixDomainSocketAddress.of(path(worker)), BACKLOG).configureBlocking(false);
      server.register(selector, SelectionKey.OP_ACCEPT);
    }
  }

  int workers() {
    return servers.size();
  }

  Path path(int worker) {
    return scratch.folder().resolve("trace" + worker);
  }

  /** A process that has connected, if one is waiting. */
  @Nullable SocketChannel accept(int worker) throws IOException {
    return servers.get(worker).accept();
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
        selector) {
      for (ServerSocketChannel server : servers) {
        server.close();
      }
    }
  }
}
