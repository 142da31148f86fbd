package dev.weir.results;

import dev.weir.sanitizer.LimitException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;
import java.nio.file.Path;

/** Turns exceptions into messages that a user can act on. */
public final class FailureMessages {
  private FailureMessages() {}

  /**
   * The cause, with the file where there is one. The JDK often puts the cause only in the
   * exception's class.
   */
  public static String describe(Throwable failure) {
    String message = String.valueOf(failure.getMessage());
    return switch (failure) {
      case NoSuchFileException absent -> absent.getFile() + ": no such file or directory";
      case AccessDeniedException denied -> denied.getFile() + ": permission denied";
      case NotDirectoryException file -> file.getFile() + ": is not a directory";
      case FileAlreadyExistsException file -> file.getFile() + ": is in the way";
      case FileSystemException other -> other.getFile() + ": " + other.getReason();
      case UncheckedIOException wrapped when wrapped.getCause() != null ->
          describe(wrapped.getCause());
      case IOException _, LimitException _ -> message;
      case OutOfMemoryError _ when message.contains("native thread") ->
          "out of threads; raise `ulimit -u`";
      case OutOfMemoryError _ -> "out of memory; give Weir more with WEIR_JAVA_OPTIONS=-Xmx16g";
      default -> "a bug in Weir (" + failure + ")";
    };
  }

  /** The same failure with a file's name, which a failed write does not have. */
  public static IOException at(Path file, IOException failure) {
    return failure instanceof FileSystemException
        ? failure
        : new IOException(file + ": " + failure.getMessage(), failure);
  }
}
