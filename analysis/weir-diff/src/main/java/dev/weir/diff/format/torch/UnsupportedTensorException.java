package dev.weir.diff.format.torch;

/** Thrown for a valid tensor that Weir does not read. The rest of its file is still read. */
final class UnsupportedTensorException extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The predicate of a sentence about the tensor. */
  final String reason;

  UnsupportedTensorException(String reason) {
    super(reason, null, false, false);
    this.reason = reason;
  }

  static UnsupportedTensorException ofKind(String kind) {
    return new UnsupportedTensorException(
        "is a kind of tensor that Weir does not read (" + kind + ")");
  }

  static UnsupportedTensorException ofType(String type) {
    return new UnsupportedTensorException("has the type " + type + ", which Weir does not read");
  }
}
