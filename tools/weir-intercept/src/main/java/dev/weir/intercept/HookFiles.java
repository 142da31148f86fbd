package dev.weir.intercept;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** The folder that holds what hooks load into a program, as built from {@code hooks/}. */
public record HookFiles(Path folder) {
  /** The folder that the {@code weir} script names. */
  public static HookFiles installed() {
    return new HookFiles(Path.of(System.getProperty("weir.hooks", "")).toAbsolutePath());
  }

  /**
   * A path to one of its entries that can stand in a search path such as {@code PYTHONPATH}. A path
   * with a colon cannot, so it is replaced by a link beside the run's socket. Any other is used as
   * it is, so that the hook still loads, and can say what is wrong, if the socket's folder is
   * removed.
   */
  public Path forSearchPath(String name, Path socket) throws IOException {
    Path entry = folder.resolve(name);
    if (!entry.toString().contains(File.pathSeparator)) {
      return entry;
    }
    Path link = socket.resolveSibling(name);
    return Files.isSymbolicLink(link) ? link : Files.createSymbolicLink(link, entry);
  }
}
