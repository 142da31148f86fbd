package dev.weir.cli;

/** A line on standard error that is overwritten, and erased at the end. It needs a terminal. */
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
