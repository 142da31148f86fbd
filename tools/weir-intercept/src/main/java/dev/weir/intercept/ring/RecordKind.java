package dev.weir.intercept.ring;

/** The kinds of record, each with its fields. {@code hook.h} has the same list. */
public enum RecordKind {
  /**
   * The hash of a function's name, and the call stack. If a {@link #RETURN} will follow: a call id,
   * the gate or 0, and whether the call blocks. Then the fields that the hook records of that
   * function.
   */
  CALL,
  /**
   * A call id, the status, the result, the event that the caller received or 0, and whether a
   * binding keeps a reference to that event.
   */
  RETURN,
  /** A call id, and whether the wait of its blocking call succeeded. */
  UNBLOCKED,
  /** The call id of the call that set the callback which is about to run. */
  CALLBACK,
  /** The same, once the callback has run. */
  CALLBACK_END,
  /** A call id and its command's final status. Only with gates on; the program learns nothing. */
  FINISHED,
  /** The working directory, the executable, and each loaded range of code. */
  MODULES,
  /** The gate at which a thread waits for the scheduler, and the event that it polls or 0. */
  PAUSE,
  /** A call id whose command has started. Only under {@code weir shake}. */
  RUNNING,
  /**
   * A Java method's id, its class's signature, its name and its source file. Then the location at
   * which each of its lines starts, with the line's number.
   */
  JAVA_METHOD,
  /** An event whose reference a binding has released, on its own clean-up thread. */
  BINDING_RELEASE,
  /** The address and the size of host memory that a transfer has used, and the JVM now frees. */
  HOST_FREE
}
