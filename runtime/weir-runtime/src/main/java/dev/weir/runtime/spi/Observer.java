package dev.weir.runtime.spi;

/**
 * Receives the progress of one command, as far as the driver can see it. Any thread may call it.
 */
public interface Observer {
  /** Host code that is a command. */
  @FunctionalInterface
  interface Work {
    void run() throws Throwable;
  }

  /**
   * The command is about to run. False means that its stream has failed or was aborted. The driver
   * then skips the command if it still can, which it always can for host code, and reports nothing
   * more about it.
   */
  boolean starting();

  /** The command failed. The driver reports this before any later fence of the queue is done. */
  void failed(Throwable cause);

  /** The command did something that should be reported, but that is not a failure. */
  default void noticed(Throwable oddity) {}

  /** The command will never start, since its device failed first. */
  default void lost(Throwable cause) {}

  /** The command has stopped running, whether or not it failed. */
  void finished();

  /**
   * Runs host code as the command, unless it must be skipped, and reports the outcome. It never
   * throws.
   */
  default void watch(Work command) {
    if (starting()) {
      try {
        command.run();
      } catch (Throwable cause) {
        failed(cause);
      }
      finished();
    }
  }
}
