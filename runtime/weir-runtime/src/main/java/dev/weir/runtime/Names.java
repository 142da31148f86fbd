package dev.weir.runtime;

import java.util.BitSet;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Turns the names that users give into ids that are unique in one trace: {@code x}, {@code x#2}.
 * All devices that share a tracer share one of these.
 */
final class Names {
  /** Past this many names, each new one gets a serial at once, so that the table stays bounded. */
  private static final int REMEMBERED = 65_536;

  /** The names of one sort of object. */
  final class Table {
    private final Map<String, Label> labels = new ConcurrentHashMap<>();

    Label label(String name) {
      Label label = labels.get(name);
      if (label != null) {
        return label;
      }
      return labels.size() < REMEMBERED
          ? labels.computeIfAbsent(name, _ -> new Label(name, ""))
          : new Label(name, anonymous());
    }

    String id(String name) {
      Label label = label(name);
      return label.id(label.next());
    }
  }

  final Table streams = new Table();
  final Table events = new Table();
  final Table buffers = new Table();
  final Table models = new Table();
  final Table graphs = new Table();

  private final AtomicLong serial = new AtomicLong();
  private final BitSet devices = new BitSet();

  static String require(String name, String what) {
    if (Objects.requireNonNull(name, "name").isEmpty()) {
      throw new IllegalArgumentException(what + " needs a name, by which findings can call it");
    }
    return name;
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
