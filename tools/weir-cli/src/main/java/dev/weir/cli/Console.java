package dev.weir.cli;

import dev.weir.report.Terminal;
import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;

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
  /**
   * Java cannot ask about each stream, so the {@code weir} script lists those that are terminals.
   */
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

  /** Prints one line on standard error, with Weir's name before it. */
  void printMessage(String message) {
    err.println("weir: " + Terminal.escape(message));
    err.flush();
  }

  static PrintStream open(FileDescriptor descriptor) {
    return new PrintStream(
        new BufferedOutputStream(new FileOutputStream(descriptor)), false, StandardCharsets.UTF_8);
  }
}
