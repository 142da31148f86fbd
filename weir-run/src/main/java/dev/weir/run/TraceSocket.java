package dev.weir.run;

import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The Unix socket to which a run's processes send their traces, in a folder private to the user.
 */
final class TraceSocket implements Closeable {
  private static final int BACKLOG = 4096;

  /** A socket's whole path must fit in about a hundred bytes. */
  private static final int MAX_FOLDER_CHARS = 48;

  private final Path path;
  private final ServerSocketChannel server;
  private final Selector selector;

  TraceSocket() throws IOException {
    String temporary = System.getenv().getOrDefault("TMPDIR", "");
    boolean usable =
        temporary.startsWith("/")
            && temporary.length() <= MAX_FOLDER_CHARS
            && Files.isWritable(Path.of(temporary));
    path =
        (usable
                ? Files.createTempDirectory(Path.of(temporary), "weir")
                : Files.createTempDirectory("weir"))
            .resolve("trace");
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
    try (selector;
        server) {
      Files.deleteIfExists(path);
      Files.deleteIfExists(path.resolve("..").normalize());
    }
  }
}
