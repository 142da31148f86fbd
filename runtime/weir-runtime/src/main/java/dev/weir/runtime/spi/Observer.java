package dev.weir.runtime.spi;

/** Hears what becomes of one command, as far as its driver can see. Any thread may call it. */
public interface Observer {
  /** Host code that is a command. */
  @FunctionalInterface
  interface Work {
    void run() throws Throwable;
  }

  /**
   * The command is about to run. False means that its stream has failed or was aborted: the driver
   * skips the command if it still can, as it always can host code, and says no more of it.
   */
  boolean starting();

  /** The command failed. The driver says so before any later fence of its queue is done. */
  void failed(Throwable cause);

  /** The command did something that should be reported, but that fails nothing. */
  default void noticed(Throwable oddity) {}

  /** The command will never start, since its device failed first. */
  default void lost(Throwable cause) {}

  /** The command has stopped running, whether or not it failed. */
  void finished();

  /** Runs host code as the command, unless it is to be skipped. Throws nothing. */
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
