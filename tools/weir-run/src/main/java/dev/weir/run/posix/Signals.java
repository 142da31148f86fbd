package dev.weir.run.posix;

/** Sends the signals that the JDK cannot. */
public final class Signals {
  private Signals() {}

  /** Sends a signal to one process, and returns whether it was sent. */
  public static boolean send(long pid, int signal) {
    // To kill(2), a number that is not positive stands for a group of processes.
    return LibC.IS_LINUX && pid > 0 && LibC.call("kill", Math.toIntExact(pid), signal) == 0;
  }
}
