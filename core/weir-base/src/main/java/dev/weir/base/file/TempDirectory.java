package dev.weir.base.file;

import java.io.Closeable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;

/** A temporary folder, private to the user, that is removed with all that is in it. */
public record TempDirectory(Path folder) implements Closeable {
  /** A socket's whole path must fit in about a hundred bytes. */
  private static final int MAX_PARENT_CHARS = 48;

  /** Makes one under {@code TMPDIR}, unless a socket or a list of paths could not name it there. */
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
