package dev.weir.sanitizer.order;

import dev.weir.trace.StreamKind;

/** One stream's happens-before state. {@link HappensBefore} updates it. */
public final class StreamOrder {
  static final int NO_SLOT = -1;

  final DeviceOrder device;
  final StreamKind kind;

  /** Its commands, the events that it waited for, and whatever happens before those. */
  final CausalPast enqueued;

  /**
   * What its next command happens after, apart from the legacy default-stream rule. For an in-order
   * stream this is the same object as {@link #enqueued}; for an unordered one it holds only the
   * waits.
   */
  final CausalPast position;

  int slot = NO_SLOT;
  boolean retired;
  boolean forgotten;

  /** Whether it is among its device's busy streams. */
  boolean busy;

  StreamOrder(EpochTable epochTable, DeviceOrder device, StreamKind kind) {
    this.device = device;
    this.kind = kind;
    enqueued = new CausalPast(epochTable);
    position = kind == StreamKind.UNORDERED ? new CausalPast(epochTable) : enqueued;
  }

  /** Everything enqueued on it. The result is the stream's own state, and must not be modified. */
  public CausalPast enqueued() {
    return enqueued;
  }

  /** Whether each of its commands happens after the one before. */
  public boolean isInOrder() {
    return kind != StreamKind.UNORDERED;
  }

  /** Records that no id names it any more, so nothing further will be enqueued. */
  public void forget() {
    forgotten = true;
  }

  /** Registers its roots. */
  public void addRoots(ClockCompactor compactor) {
    compactor.addRoot(enqueued);
    if (!isInOrder()) {
      compactor.addRoot(position);
    }
  }
}
