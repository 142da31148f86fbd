package dev.weir.sanitizer.order;

import dev.weir.trace.StreamKind;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The "Order" section of the trace format: which commands follow which. An event is a frontier. */
public final class HappensBefore {
  private final EpochTable timeline;
  private final Map<Integer, DeviceOrder> devices = new HashMap<>();
  private final Set<DeviceOrder> busyDevices = new LinkedHashSet<>();
  private final CausalPast command;
  private long linksSinceCensus;

  /** Keeps the order of one timeline's commands. */
  public HappensBefore(EpochTable timeline) {
    this.timeline = timeline;
    command = new CausalPast(timeline);
  }

  /** Makes a stream that has been given nothing. */
  public StreamOrder newStream(int device, StreamKind kind) {
    return new StreamOrder(
        timeline, devices.computeIfAbsent(device, _ -> new DeviceOrder(timeline)), kind);
  }

  /** Destroys a stream. Its work stays its device's, and it may still be given more. */
  public void retire(StreamOrder stream) {
    stream.retired = true;
    if (stream.slot != StreamOrder.NO_SLOT) {
      timeline.open(stream.slot);
      stream.slot = StreamOrder.NO_SLOT;
    }
    if (stream.busy) {
      stream.busy = false;
      stream.device.busy.remove(stream);
      stream.device.givenToRetired.include(stream.given);
    }
  }

  /** Adds a command, and gives it with all it follows. The result is valid until the next call. */
  public CausalPast launch(StreamOrder stream, List<CausalPast> waits) {
    takeLegacyOrder(stream);
    CausalPast launched =
        stream.isInOrder() ? launchInOrder(stream, waits) : launchUnordered(stream, waits);
    gave(stream);
    return launched;
  }

  private CausalPast launchInOrder(StreamOrder stream, List<CausalPast> waits) {
    for (int i = 0; i < waits.size(); i++) {
      stream.given.include(waits.get(i));
    }
    int slot = stream.slot;
    if (slot == StreamOrder.NO_SLOT) {
      slot = timeline.take(stream.retired ? EpochTable.Use.OPEN : EpochTable.Use.HELD);
      stream.slot = stream.retired ? StreamOrder.NO_SLOT : slot;
    }
    stream.given.advance(slot);
    return stream.given;
  }

  private CausalPast launchUnordered(StreamOrder stream, List<CausalPast> waits) {
    command.set(stream.position);
    // One plain wait costs nothing to sum, and leaves a chain of any length with nothing to keep.
    boolean linked = waits.size() > 1 || (waits.size() == 1 && waits.getFirst().links != null);
    int slot = StreamOrder.NO_SLOT;
    for (CausalPast event : waits) {
      slot = timeline.canExtend(event.slot, event.epoch) ? event.slot : slot;
      if (!linked) {
        command.include(event);
      }
    }
    command.advance(slot == StreamOrder.NO_SLOT ? timeline.take(EpochTable.Use.OPEN) : slot);
    if (linked) {
      command.links =
          new LazyJoin(command.slot, command.epoch, waits.stream().map(CausalPast::copy).toList());
      linksSinceCensus++;
    }
    stream.given.include(command);
    return command;
  }

  /** Makes an event stand for a command that {@link #launch} gave. */
  public void signal(CausalPast event, CausalPast launched) {
    event.set(launched);
  }

  /** Makes an event stand for all that a stream has been given. */
  public void record(CausalPast event, StreamOrder stream) {
    if (takeLegacyOrder(stream)) {
      gave(stream);
    }
    event.set(stream.given);
  }

  /** Makes a stream's later commands follow an event. */
  public void await(StreamOrder stream, CausalPast event) {
    takeLegacyOrder(stream);
    stream.given.include(event);
    if (!stream.isInOrder()) {
      stream.position.include(event);
    }
    gave(stream);
  }

  /** The host has seen a stream's work complete. */
  public void sync(StreamOrder stream) {
    if (stream.kind == StreamKind.DEFAULT) {
      timeline.complete(stream.device.givenToBlocking);
    }
    timeline.complete(stream.given);
  }

  /** The host has seen an event's work complete. */
  public void sync(CausalPast event) {
    timeline.complete(event);
  }

  /** The host has seen a device's work complete, or with none, every device's. */
  public void syncDevice(@Nullable Integer index) {
    for (DeviceOrder device : index == null ? List.copyOf(busyDevices) : busyDevice(index)) {
      busyDevices.remove(device);
      timeline.complete(device.givenToRetired);
      for (var streams = device.busy.iterator(); streams.hasNext(); ) {
        StreamOrder stream = streams.next();
        timeline.complete(stream.given);
        stream.busy = false;
        streams.remove();
      }
    }
  }

  /** A copy of what a command given to the stream now would follow. Takes no order for good. */
  public CausalPast position(StreamOrder stream) {
    CausalPast position = stream.position.copy();
    CausalPast legacy = legacyOrder(stream);
    if (legacy != null) {
      position.include(legacy);
    }
    return position;
  }

  /** How much is kept here that a census could shrink. */
  public long load() {
    return timeline.slotsInUse() + linksSinceCensus;
  }

  /** Counts the devices' frontiers. Streams and events are counted by whoever names them. */
  public void addTo(ClockCompactor census) {
    linksSinceCensus = 0;
    for (DeviceOrder device : devices.values()) {
      census.add(device.givenToDefault);
      census.add(device.givenToBlocking);
      census.add(device.givenToRetired);
    }
  }

  private List<DeviceOrder> busyDevice(int index) {
    DeviceOrder device = devices.get(index);
    return device == null ? List.of() : List.of(device);
  }

  private static @Nullable CausalPast legacyOrder(StreamOrder stream) {
    if (stream.kind == StreamKind.DEFAULT) {
      return stream.device.givenToBlocking;
    }
    return stream.kind == StreamKind.BLOCKING ? stream.device.givenToDefault : null;
  }

  private static boolean takeLegacyOrder(StreamOrder stream) {
    CausalPast legacy = legacyOrder(stream);
    if (legacy != null) {
      stream.given.include(legacy);
    }
    return legacy != null;
  }

  /** Tells the device that a stream was given something. */
  private void gave(StreamOrder stream) {
    DeviceOrder device = stream.device;
    if (stream.kind == StreamKind.DEFAULT) {
      device.givenToDefault.include(stream.given);
    } else if (stream.kind == StreamKind.BLOCKING) {
      device.givenToBlocking.include(stream.given);
    }
    if (!stream.busy) {
      busyDevices.add(device);
      if (stream.retired) {
        device.givenToRetired.include(stream.given);
      } else {
        stream.busy = true;
        device.busy.add(stream);
      }
    }
  }
}
