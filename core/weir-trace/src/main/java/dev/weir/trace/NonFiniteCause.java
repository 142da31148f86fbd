package dev.weir.trace;

import java.util.List;

/**
 * Where a NaN or an infinity came from.
 *
 * @param call the call that made it, or that first read it if no operator made it
 * @param scaled whether the call worked on a loss or on gradients that a loss scaler had scaled
 * @param sources the causes of the non-finite values that the call itself read, if any
 */
public record NonFiniteCause(
    Kind kind, OperatorCall call, boolean scaled, List<NonFiniteCause> sources) {
  /** Copies the list. */
  public NonFiniteCause {
    sources = List.copyOf(sources);
  }

  /** How the value came to be. */
  public enum Kind {
    /** An operator computed it. */
    COMPUTED,
    /** It came out of code whose operators were not seen, such as a compiled region. */
    OPAQUE,
    /** The program gave it to an operator as a number. */
    CONSTANT,
    /** It was in memory that no operator had written, such as data or a checkpoint. */
    EXTERNAL,
    /** It was in memory that had been allocated and not yet written. */
    UNINITIALIZED,
    /** It came from another rank. */
    RECEIVED;

    /** The name in a trace. */
    @Override
    public String toString() {
      return WireNames.of(this);
    }
  }
}
