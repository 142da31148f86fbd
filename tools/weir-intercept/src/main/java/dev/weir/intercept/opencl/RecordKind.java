package dev.weir.intercept.opencl;

/** What the layer records. {@code layer.h} has the same list. */
enum RecordKind {
  /**
   * The hash of a function's name, and the site. If a return will follow: a ticket, the gate or 0,
   * and whether the call blocks. Then the fields that {@code functions.c} lists.
   */
  CALL,
  /** A ticket, the status, the result, and the event that the program was given or 0. */
  RETURN,
  /** A ticket, and whether the wait of its blocking call succeeded. */
  UNBLOCKED,
  /** The ticket of the call that set the callback which is about to run. */
  CALLBACK,
  /** The same, once it has run. */
  CALLBACK_END,
  /** A ticket and its command's final status. Only under hold, and the program learns nothing. */
  FINISHED,
  /** The working directory, the executable, and each loaded range of code. */
  MODULES,
  /**
   * The gate at which a thread waits for the schedule to settle, and the event that it polls or 0.
   */
  PAUSE,
  /** A ticket whose command has begun. Only under {@code weir shake}. */
  RUNNING
}
