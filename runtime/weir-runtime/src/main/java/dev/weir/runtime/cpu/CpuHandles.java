package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceException;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Issues opaque native handles for one device's streams and events, which are only Java objects.
 */
final class CpuHandles {
  /** Shared, so that one device's handle never means something on another. */
  private static final AtomicLong LAST = new AtomicLong();

  private final Map<Long, Object> objects = new ConcurrentHashMap<>();

  MemorySegment register(Object object) {
    long handle = LAST.incrementAndGet();
    objects.put(handle, object);
    return MemorySegment.ofAddress(handle);
  }

  void remove(MemorySegment handle) {
    objects.remove(handle.address());
  }

  <T> T find(MemorySegment handle, Class<T> type, String what) {
    Object object = objects.get(handle.address());
    if (!type.isInstance(object)) {
      throw new DeviceException(
          "handle 0x" + Long.toHexString(handle.address()) + " is not a valid " + what);
    }
    return type.cast(object);
  }
}
