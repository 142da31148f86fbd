package dev.weir.opencl;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * OpenCL's buffers have no addresses, and the sanitizer tells by address that two wrappers share
 * bytes. So each buffer gets a made-up one, for as long as anything of Weir's refers to it.
 */
final class Addresses {
  private static final int SIZE = 0x1102;

  /** Shared, so that a device that is opened again does not repeat an address in the trace. */
  private static final AtomicLong NEXT = new AtomicLong(1L << 32);

  private record Place(long address, int holders) {}

  private final Map<Long, Place> places = new HashMap<>();

  synchronized long acquire(long buffer) {
    Place place = places.get(buffer);
    if (place == null) {
      place = new Place(NEXT.getAndAdd(Cl.GET_MEMORY_INFO.queryLong(buffer, SIZE)), 0);
    }
    places.put(buffer, new Place(place.address, place.holders + 1));
    return place.address;
  }

  synchronized void release(long buffer) {
    places.computeIfPresent(
        buffer,
        (_, place) -> place.holders == 1 ? null : new Place(place.address, place.holders - 1));
  }
}
