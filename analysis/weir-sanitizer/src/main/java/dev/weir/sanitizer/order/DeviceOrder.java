package dev.weir.sanitizer.order;

import java.util.LinkedHashSet;
import java.util.Set;

/**
 * The work enqueued on one device, joined by kind of stream. The legacy default-stream rule and
 * {@code device_sync} read it.
 */
final class DeviceOrder {
  final CausalPast enqueuedOnDefault;
  final CausalPast enqueuedOnBlocking;

  /** The work of streams that have been destroyed. */
  final CausalPast enqueuedOnRetired;

  /**
   * The live streams with work enqueued since the last device sync, so that a sync visits no
   * others.
   */
  final Set<StreamOrder> busy = new LinkedHashSet<>();

  DeviceOrder(EpochTable epochTable) {
    enqueuedOnDefault = new CausalPast(epochTable);
    enqueuedOnBlocking = new CausalPast(epochTable);
    enqueuedOnRetired = new CausalPast(epochTable);
  }
}
