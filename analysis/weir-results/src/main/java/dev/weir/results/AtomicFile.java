package dev.weir.results;

import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.FileAttribute;

/** Replaces a file by renaming, so that a reader sees either the old file or all of the new one. */
public final class AtomicFile {
  /** Writes a file's bytes. */
  @FunctionalInterface
  public interface ContentWriter {
    /** The caller closes the stream. */
    void writeTo(OutputStream out) throws IOException;
  }

  private AtomicFile() {}

  /** Creates or replaces a file. Without a {@code mode}, only its owner can open it. */
  public static void replace(Path file, ContentWriter contents, FileAttribute<?>... mode)
      throws IOException {
    Path partial =
        Files.createTempFile(file.toAbsolutePath().resolveSibling(""), ".", ".partial", mode);
    try {
      try (var out = new BufferedOutputStream(Files.newOutputStream(partial))) {
        contents.writeTo(out);
      }
      Files.move(partial, file, StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException failure) {
      throw FailureMessages.at(file, failure);
    } finally {
      Files.deleteIfExists(partial);
    }
  }
}
