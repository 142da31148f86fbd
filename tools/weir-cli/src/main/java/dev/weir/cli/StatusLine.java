package dev.weir.cli;

/**
 * One line on a terminal's standard error that is written over, and wiped in the end. Elsewhere it
 * is nothing.
 */
final class StatusLine implements AutoCloseable {
  private final Console console;
  private int drawn;

  StatusLine(Console console) {
    this.console = console;
  }

  void show(String line) {
    if (console.errIsTerminal()) {
      console.err().print("\r" + line + " ".repeat(Math.max(0, drawn - line.length())));
      console.err().flush();
      drawn = line.length();
    }
  }

  @Override
  public void close() {
    if (drawn > 0) {
      show("");
      show("");
    }
  }
}
