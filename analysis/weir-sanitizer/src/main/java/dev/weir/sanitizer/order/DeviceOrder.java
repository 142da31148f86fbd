package dev.weir.sanitizer.order;

import java.util.LinkedHashSet;
import java.util.Set;

/** What a device's streams have been given, summed as rule 4 and {@code device_sync} need it. */
final class DeviceOrder {
  final CausalPast givenToDefault;
  final CausalPast givenToBlocking;
  final CausalPast givenToRetired;

  /**
   * The live streams that were given something since the last sync, so that a sync visits no more.
   */
  final Set<StreamOrder> busy = new LinkedHashSet<>();

  DeviceOrder(EpochTable timeline) {
    givenToDefault = new CausalPast(timeline);
    givenToBlocking = new CausalPast(timeline);
    givenToRetired = new CausalPast(timeline);
  }
}
