package dev.weir.base.file;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;

/** A temporary folder, private to the user, that is deleted with its contents when it is closed. */
public record TempDirectory(Path folder) implements Closeable {
  /** A socket's whole path must fit in about a hundred bytes. */
  private static final int MAX_PARENT_CHARS = 48;

  /**
   * Creates one under {@code TMPDIR}. It uses the JVM's default instead if that path is too long
   * for a socket, or could not appear in a colon-separated list of paths.
   */
  public static TempDirectory create() throws IOException {
    String parent = System.getenv().getOrDefault("TMPDIR", "");
    boolean usable =
        parent.matches("/[ -9;-~]*")
            && parent.length() <= MAX_PARENT_CHARS
            && Files.isWritable(Path.of(parent));
    return new TempDirectory(
        usable
            ? Files.createTempDirectory(Path.of(parent), "weir")
            : Files.createTempDirectory("weir"));
  }

  @Override
  public void close() throws IOException {
    if (Files.exists(folder)) {
      try (var all = Files.walk(folder)) {
        for (Path path : all.sorted(Comparator.reverseOrder()).toList()) {
          Files.deleteIfExists(path);
        }
      }
    }
  }
}
