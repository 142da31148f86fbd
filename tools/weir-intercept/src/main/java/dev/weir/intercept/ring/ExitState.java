package dev.weir.intercept.ring;

/** How a recorded process has ended. {@code hook.h} has the same list. */
public enum ExitState {
  /** It is still running, or was killed. */
  NOT_EXITED,
  /** It returned from {@code main}, or called {@code exit}. */
  EXITED,
  /** It called {@code _exit} or {@code exec}, which skip the program's clean-up on purpose. */
  EXITED_WITHOUT_CLEANUP
}
