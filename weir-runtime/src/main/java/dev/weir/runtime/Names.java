package dev.weir.runtime;

import java.util.BitSet;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Turns the names that users give into ids that are unique in one trace: {@code x}, {@code x#2}.
 * All devices that share a tracer share one of these.
 */
final class Names {
  /** Past this many names, each new one gets a serial at once, so that the table stays bounded. */
  private static final int REMEMBERED = 65_536;

  private record Key(Class<?> sort, String name) {}

  private final Map<Key, Long> uses = new HashMap<>();
  private final AtomicLong serial = new AtomicLong();
  private final BitSet devices = new BitSet();

  static String require(String name, String what) {
    if (name.isEmpty()) {
      throw new IllegalArgumentException(what + " needs a name, by which findings can call it");
    }
    return name;
  }

  synchronized String id(Class<?> sort, String name) {
    var key = new Key(sort, name);
    if (uses.size() >= REMEMBERED && !uses.containsKey(key)) {
      return name + anonymous();
    }
    long count = uses.merge(key, 1L, Long::sum);
    return count == 1 && name.indexOf('#') < 0 ? name : name + "#" + count;
  }

  /** No name is empty, so these are like no other id. */
  String anonymous() {
    return "#" + serial.incrementAndGet();
  }

  /** A device's number in the trace: its index, unless another open device has that. */
  synchronized int takeDevice(int index) {
    int number = devices.nextClearBit(index);
    devices.set(number);
    return number;
  }

  synchronized void releaseDevice(int number) {
    devices.clear(number);
  }
}
