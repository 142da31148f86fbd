package dev.weir.runtime.tracing;

import java.util.BitSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Turns the names that a program chooses into ids that are unique in one trace, such as {@code x}
 * and {@code x#2}. All devices that share a tracer share one instance. Any thread may call it.
 */
public final class TraceIds {
  /** Beyond this many names of one kind, new names are not stored, so memory stays bounded. */
  private static final int MAX_NAMES = 65_536;

  private final Map<String, NameCounter> streams = new ConcurrentHashMap<>();
  private final Map<String, NameCounter> events = new ConcurrentHashMap<>();
  private final Map<String, NameCounter> buffers = new ConcurrentHashMap<>();
  private final Map<String, NameCounter> models = new ConcurrentHashMap<>();
  private final Map<String, NameCounter> graphs = new ConcurrentHashMap<>();
  private final AtomicLong lastAnonymous = new AtomicLong();
  private final BitSet devices = new BitSet();

  TraceIds() {}

  public String newStreamId(String name) {
    return newId(streams, name);
  }

  public String newEventId(String name) {
    return newId(events, name);
  }

  public String newModelId(String name) {
    return newId(models, name);
  }

  public String newGraphId(String name) {
    return newId(graphs, name);
  }

  /** The counter for a buffer's name. A buffer formats its id only when it is first needed. */
  public NameCounter bufferCounter(String name) {
    return counter(buffers, name);
  }

  /** An id such as {@code #7}. No name is empty, so it differs from the id of any named object. */
  public String newAnonymousId() {
    return "#" + lastAnonymous.incrementAndGet();
  }

  /**
   * Starts the count of each name again. No device may be open. Anonymous ids go on, since a trace
   * uses those without creating them, and so would be using a destroyed object.
   */
  void forgetNames() {
    List.of(streams, events, buffers, models, graphs).forEach(Map::clear);
  }

  /** A device's number in the trace: its index, or the next number that no open device has. */
  synchronized int acquireDeviceNumber(int index) {
    int number = devices.nextClearBit(index);
    devices.set(number);
    return number;
  }

  synchronized void releaseDeviceNumber(int number) {
    devices.clear(number);
  }

  private String newId(Map<String, NameCounter> counters, String name) {
    NameCounter counter = counter(counters, name);
    return counter.id(counter.next());
  }

  private NameCounter counter(Map<String, NameCounter> counters, String name) {
    NameCounter counter = counters.get(name);
    if (counter != null) {
      return counter;
    }
    return counters.size() < MAX_NAMES
        ? counters.computeIfAbsent(name, _ -> new NameCounter(name, ""))
        : new NameCounter(name, newAnonymousId());
  }
}
