package dev.weir.diff.file;

import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;

/** Thrown for input that is not valid in its format. The message names the file and the cause. */
public final class MalformedFileException extends IOException {
  private static final long serialVersionUID = 1;

  /** Reads part of a file, and throws {@link IllegalArgumentException} for invalid data. */
  @FunctionalInterface
  public interface ReadAction<T> {
    /** Returns what was read. */
    T read() throws IOException;
  }

  /** Creates the exception from a cause that does not mention the file. */
  public MalformedFileException(Path file, String cause) {
    super(file + ": " + cause);
  }

  private MalformedFileException(Path file, String cause, Exception underlying) {
    super(file + ": " + cause, underlying);
  }

  /** Runs an action, and adds the file's name to any failure that does not already have one. */
  public static <T> T whileReading(Path file, ReadAction<T> action) throws IOException {
    try {
      return action.read();
    } catch (MalformedFileException | FileSystemException named) {
      throw named;
    } catch (BufferUnderflowException truncated) {
      throw new MalformedFileException(file, "a record in it ends too soon", truncated);
    } catch (IllegalArgumentException | IOException failure) {
      throw new MalformedFileException(file, String.valueOf(failure.getMessage()), failure);
    }
  }

  /**
   * Runs an action, and prefixes any error about invalid data with the part of the file concerned.
   */
  public static <T> T withContext(String part, ReadAction<T> action) throws IOException {
    try {
      return action.read();
    } catch (IllegalArgumentException failure) {
      throw new IllegalArgumentException(part + ": " + failure.getMessage(), failure);
    }
  }
}
