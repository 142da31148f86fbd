package dev.weir.sanitizer.order;

import java.util.LinkedHashSet;
import java.util.Set;

/** What a device's streams have been given, summed as rule 4 and {@code device_sync} need it. */
final class DeviceOrder {
  final Frontier givenToDefault;
  final Frontier givenToBlocking;
  final Frontier givenToRetired;

  /**
   * The live streams that were given something since the last sync, so that a sync visits no more.
   */
  final Set<StreamOrder> busy = new LinkedHashSet<>();

  DeviceOrder(Timeline timeline) {
    givenToDefault = new Frontier(timeline);
    givenToBlocking = new Frontier(timeline);
    givenToRetired = new Frontier(timeline);
  }
}
