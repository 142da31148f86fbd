package dev.weir.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.TempDirectory;
import dev.weir.results.FailureMessages;
import dev.weir.trace.process.TraceInput;
import java.io.Closeable;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.attribute.UserPrincipal;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The Unix sockets to which a run's processes send their traces, in a folder private to the user.
 * Each worker has its own, so that a process need not state its rank.
 */
final class TraceSocket implements Closeable {
  private static final int BACKLOG = 4096;

  private final TempDirectory tempDirectory = TempDirectory.create();
  private final UserPrincipal owner = Files.getOwner(tempDirectory.folder());
  private final Selector selector = Selector.open();

  /** A worker's socket that was removed stays open, since processes may be waiting on it. */
  private final List<List<ServerSocketChannel>> servers = new ArrayList<>();

  private final Map<Path, Path> links = new HashMap<>();

  TraceSocket(int workers) throws IOException {
    try {
      for (int worker = 0; worker < workers; worker++) {
        servers.add(new ArrayList<>());
        listen(worker);
      }
    } catch (IOException failure) {
      close();
      throw failure;
    }
  }

  int workers() {
    return servers.size();
  }

  Path folder() {
    return tempDirectory.folder();
  }

  Path path(int worker) {
    return folder().resolve("trace" + worker);
  }

  /** Records the links that hooks have put beside the sockets, for {@link #repair}. */
  void rememberLinks() throws IOException {
    try (var entries = Files.newDirectoryStream(folder(), Files::isSymbolicLink)) {
      for (Path link : entries) {
        links.put(link, Files.readSymbolicLink(link));
      }
    }
  }

  /** Whether a process that starts now would find its socket and its hook. */
  boolean isIntact() {
    for (int worker = 0; worker < workers(); worker++) {
      if (!Files.exists(path(worker))) {
        return false;
      }
    }
    return links.keySet().stream().allMatch(Files::isSymbolicLink);
  }

  /** Puts back what was removed, unless another user has taken the folder's name. */
  void repair() throws IOException {
    if (!Files.exists(folder(), LinkOption.NOFOLLOW_LINKS)) {
      PrivateFiles.createFolders(folder());
    }
    if (!Files.getOwner(folder(), LinkOption.NOFOLLOW_LINKS).equals(owner)) {
      throw new IOException(folder() + ": is another user's");
    }
    for (int worker = 0; worker < workers(); worker++) {
      if (!Files.exists(path(worker))) {
        listen(worker);
      }
    }
    for (Map.Entry<Path, Path> link : links.entrySet()) {
      if (!Files.isSymbolicLink(link.getKey())) {
        Files.createSymbolicLink(link.getKey(), link.getValue());
      }
    }
  }

  /** A process that has connected, if one is waiting. */
  @Nullable SocketChannel accept(int worker) throws IOException {
    for (ServerSocketChannel server : servers.get(worker)) {
      SocketChannel channel = server.accept();
      if (channel != null) {
        return channel;
      }
    }
    return null;
  }

  /** Waits for a connection or for {@link #wake}, but no longer than the timeout. */
  void awaitActivity(Duration timeout) throws IOException {
    selector.select(timeout.toMillis());
    selector.selectedKeys().clear();
  }

  void wake() {
    selector.wakeup();
  }

  @Override
  public void close() throws IOException {
    try (tempDirectory;
        selector) {
      for (List<ServerSocketChannel> ofWorker : servers) {
        for (ServerSocketChannel server : ofWorker) {
          server.close();
        }
      }
    }
  }

  private void listen(int worker) throws IOException {
    ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX);
    try {
      server.bind(UnixDomainSocketAddress.of(path(worker)), BACKLOG).configureBlocking(false);
      server.register(selector, SelectionKey.OP_ACCEPT);
    } catch (IOException failure) {
      server.close();
      throw FailureMessages.at(path(worker), failure);
    }
    servers.get(worker).add(server);
    try {
      PrivateFiles.createFolders(TraceInput.ringFolder(path(worker)));
    } catch (IOException _) {
      // Rings only save time. Without their folder, every trace stays on the socket.
    }
  }
}
