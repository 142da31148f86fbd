package dev.weir.cli;

import dev.weir.report.Terminal;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystemException;
import java.nio.file.NoSuchFileException;
import java.nio.file.NotDirectoryException;

/**
 * The standard streams, in UTF-8 whatever the locale, and whether each is one that shows colour.
 */
record Console(
    InputStream in,
    PrintStream out,
    PrintStream err,
    boolean outShowsColour,
    boolean errShowsColour,
    boolean errIsTerminal) {
  /** Java cannot ask about each stream, so the launcher lists those that are terminals. */
  static Console standard() {
    String terminals = System.getProperty("weir.terminals", "");
    boolean wanted =
        System.getenv().getOrDefault("NO_COLOR", "").isEmpty()
            && !"dumb".equals(System.getenv("TERM"));
    return new Console(
        new FileInputStream(FileDescriptor.in),
        open(FileDescriptor.out),
        open(FileDescriptor.err),
        wanted && terminals.contains("1"),
        wanted && terminals.contains("2"),
        terminals.contains("2"));
  }

  /** One line on standard error. */
  void say(String message) {
    err.println("weir: " + Terminal.safe(message));
    err.flush();
  }

  /** The file and the cause, which the JDK's exceptions leave to their class names. */
  static String describe(IOException failure) {
    return switch (failure) {
      case NoSuchFileException absent -> absent.getFile() + ": no such file or directory";
      case AccessDeniedException denied -> denied.getFile() + ": permission denied";
      case NotDirectoryException file -> file.getFile() + ": is not a directory";
      case FileAlreadyExistsException file -> file.getFile() + ": is in the way";
      case FileSystemException other -> other.getFile() + ": " + other.getReason();
      default -> String.valueOf(failure.getMessage());
    };
  }

  static PrintStream open(FileDescriptor descriptor) {
    return new PrintStream(
        new BufferedOutputStream(new FileOutputStream(descriptor)), false, StandardCharsets.UTF_8);
  }
}
