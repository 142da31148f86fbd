package dev.weir.sanitizer.order;

import dev.weir.trace.StreamKind;

/** One stream's place in the order. {@link HappensBefore} changes it. */
public final class StreamOrder {
  static final int NO_SLOT = -1;

  final DeviceOrder device;
  final StreamKind kind;

  /** Its commands, its waits, and whatever those follow. */
  final CausalPast given;

  /** What its next command follows, rule 4 aside: {@link #given} itself, unless it is unordered. */
  final CausalPast position;

  int slot = NO_SLOT;
  boolean retired;
  boolean forgotten;

  /** Whether it is among its device's busy streams. */
  boolean busy;

  StreamOrder(EpochTable timeline, DeviceOrder device, StreamKind kind) {
    this.device = device;
    this.kind = kind;
    given = new CausalPast(timeline);
    position = kind == StreamKind.UNORDERED ? new CausalPast(timeline) : given;
  }

  /** All that it has been given. The frontier is live; do not change it. */
  public CausalPast given() {
    return given;
  }

  /** Whether its commands follow each other. */
  public boolean isInOrder() {
    return kind != StreamKind.UNORDERED;
  }

  /** No id leads to it any more, so it will be given nothing further. */
  public void forget() {
    forgotten = true;
  }

  /** Counts its frontiers. */
  public void addTo(ClockCompactor census) {
    census.add(given);
    if (!isInOrder()) {
      census.add(position);
    }
  }
}
