package dev.weir.sanitizer;

/**
 * Thrown when a trace exceeds one of the sanitizer's documented limits, and cannot be checked
 * further.
 */
public final class LimitException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the limit and the remedy. */
  public LimitException(String message) {
    super(message);
  }
}
