package dev.weir.sanitizer;

/** A trace went past one of the sanitizer's stated limits, and cannot be checked further. */
public final class LimitException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The message names the limit and the remedy. */
  public LimitException(String message) {
    super(message);
  }
}
