package dev.weir.diff.file;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** A file that is not what it should be. The message names it, and the cause. */
public final class MalformedFileException extends IOException {
  private static final long serialVersionUID = 1;

  /** Reads something of one file. It refuses with an {@link IllegalArgumentException}. */
  @FunctionalInterface
  public interface Reading<T> {
    /** What it has read. */
    T read() throws IOException;
  }

  /** Takes the cause without the file's name. */
  public MalformedFileException(Path file, String cause) {
    super(file + ": " + cause);
  }

  private MalformedFileException(Path file, String cause, Exception behind) {
    super(file + ": " + cause, behind);
  }

  /** Puts a file's name on whatever goes wrong that has none. */
  public static <T> T in(Path file, Reading<T> reading) throws IOException {
    try {
      return reading.read();
    } catch (MalformedFileException | FileSystemException named) {
      throw named;
    } catch (BufferUnderflowException cut) {
      throw new MalformedFileException(file, "a record in it ends too soon", cut);
    } catch (IllegalArgumentException | IOException failure) {
      throw new MalformedFileException(file, String.valueOf(failure.getMessage()), failure);
    }
  }

  /** Says which part of a file a refusal is about. */
  public static <T> T within(String part, Reading<T> reading) throws IOException {
    try {
      return reading.read();
    } catch (IllegalArgumentException refusal) {
      throw new IllegalArgumentException(part + ": " + refusal.getMessage(), refusal);
    }
  }
}
