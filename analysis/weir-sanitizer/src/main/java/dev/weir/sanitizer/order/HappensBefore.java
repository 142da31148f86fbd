package dev.weir.sanitizer.order;

import dev.weir.trace.StreamKind;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The happens-before relation: applies the "Order" section of {@code
 * docs/reference/formats/trace.md} to launches, event records, waits and syncs. A stream is a
 * {@link StreamOrder} here, and an event is the {@link CausalPast} that it stands for.
 */
public final class HappensBefore {
  private final EpochTable epochTable;
  private final Map<Integer, DeviceOrder> devices = new HashMap<>();
  private final Set<DeviceOrder> busyDevices = new LinkedHashSet<>();
  private final CausalPast command;
  private long lazyJoinsSinceCompaction;

  /** Orders the commands whose timestamps come from this table. */
  public HappensBefore(EpochTable epochTable) {
    this.epochTable = epochTable;
    command = new CausalPast(epochTable);
  }

  /** Creates a stream with nothing enqueued. */
  public StreamOrder newStream(int device, StreamKind kind) {
    return new StreamOrder(
        epochTable, devices.computeIfAbsent(device, _ -> new DeviceOrder(epochTable)), kind);
  }

  /**
   * Handles the destruction of a stream. A device sync still waits for its work, and a faulty
   * program may still enqueue more.
   */
  public void retire(StreamOrder stream) {
    stream.retired = true;
    if (stream.slot != StreamOrder.NO_SLOT) {
      epochTable.openSlot(stream.slot);
      stream.slot = StreamOrder.NO_SLOT;
    }
    if (stream.busy) {
      stream.busy = false;
      stream.device.busy.remove(stream);
      stream.device.enqueuedOnRetired.join(stream.enqueued);
    }
  }

  /**
   * Enqueues a command, and returns its causal past, which includes the command itself. The result
   * is valid until the next call.
   */
  public CausalPast launch(StreamOrder stream, List<CausalPast> waits) {
    applyLegacyOrder(stream);
    CausalPast launched =
        stream.isInOrder() ? launchInOrder(stream, waits) : launchUnordered(stream, waits);
    noteEnqueued(stream);
    return launched;
  }

  private CausalPast launchInOrder(StreamOrder stream, List<CausalPast> waits) {
    for (int i = 0; i < waits.size(); i++) {
      stream.enqueued.join(waits.get(i));
    }
    int slot = stream.slot;
    if (slot == StreamOrder.NO_SLOT) {
      slot =
          epochTable.allocateSlot(
              stream.retired ? EpochTable.SlotState.OPEN : EpochTable.SlotState.HELD);
      stream.slot = stream.retired ? StreamOrder.NO_SLOT : slot;
    }
    stream.enqueued.advance(slot);
    return stream.enqueued;
  }

  private CausalPast launchUnordered(StreamOrder stream, List<CausalPast> waits) {
    command.set(stream.position);
    // A single wait with no lazy join is cheap to join now, and then a chain of any length keeps no
    // edges.
    boolean lazy = waits.size() > 1 || (waits.size() == 1 && waits.getFirst().lazyJoin != null);
    int slot = StreamOrder.NO_SLOT;
    for (CausalPast event : waits) {
      slot = epochTable.canExtend(event.slot, event.epoch) ? event.slot : slot;
      if (!lazy) {
        command.join(event);
      }
    }
    command.advance(
        slot == StreamOrder.NO_SLOT ? epochTable.allocateSlot(EpochTable.SlotState.OPEN) : slot);
    if (lazy) {
      command.lazyJoin =
          new LazyJoin(command.slot, command.epoch, waits.stream().map(CausalPast::copy).toList());
      lazyJoinsSinceCompaction++;
    }
    stream.enqueued.join(command);
    return command;
  }

  /** Makes an event stand for a command that {@link #launch} returned. */
  public void signal(CausalPast event, CausalPast launched) {
    event.set(launched);
  }

  /** Makes an event stand for everything enqueued on a stream. */
  public void record(CausalPast event, StreamOrder stream) {
    if (applyLegacyOrder(stream)) {
      noteEnqueued(stream);
    }
    event.set(stream.enqueued);
  }

  /** Makes a stream's later commands happen after an event. */
  public void await(StreamOrder stream, CausalPast event) {
    applyLegacyOrder(stream);
    stream.enqueued.join(event);
    if (!stream.isInOrder()) {
      stream.position.join(event);
    }
    noteEnqueued(stream);
  }

  /** Records that the host has seen a stream's work complete. */
  public void sync(StreamOrder stream) {
    if (stream.kind == StreamKind.DEFAULT) {
      epochTable.markComplete(stream.device.enqueuedOnBlocking);
    }
    epochTable.markComplete(stream.enqueued);
  }

  /** Records that the host has seen an event's work complete. */
  public void sync(CausalPast event) {
    epochTable.markComplete(event);
  }

  /** Records that the host has seen a device's work complete; null means every device. */
  public void syncDevice(@Nullable Integer index) {
    for (DeviceOrder device : index == null ? List.copyOf(busyDevices) : busyDevice(index)) {
      busyDevices.remove(device);
      epochTable.markComplete(device.enqueuedOnRetired);
      for (var streams = device.busy.iterator(); streams.hasNext(); ) {
        StreamOrder stream = streams.next();
        epochTable.markComplete(stream.enqueued);
        stream.busy = false;
        streams.remove();
      }
    }
  }

  /**
   * A copy of what a command would happen after if it were enqueued on the stream now. Unlike a
   * launch, this leaves the stream's order unchanged.
   */
  public CausalPast position(StreamOrder stream) {
    CausalPast position = stream.position.copy();
    CausalPast legacy = legacyOrder(stream);
    if (legacy != null) {
      position.join(legacy);
    }
    return position;
  }

  /** How many slots and lazy joins are stored, which a compaction could reduce. */
  public long footprint() {
    return epochTable.slotsInUse() + lazyJoinsSinceCompaction;
  }

  /** Registers the devices' roots. The owners of streams and events register theirs. */
  public void addRoots(ClockCompactor compactor) {
    lazyJoinsSinceCompaction = 0;
    for (DeviceOrder device : devices.values()) {
      compactor.addRoot(device.enqueuedOnDefault);
      compactor.addRoot(device.enqueuedOnBlocking);
      compactor.addRoot(device.enqueuedOnRetired);
    }
  }

  private List<DeviceOrder> busyDevice(int index) {
    DeviceOrder device = devices.get(index);
    return device == null ? List.of() : List.of(device);
  }

  /**
   * What CUDA's legacy default-stream rule makes a stream wait for: the default stream and the
   * blocking streams each wait for the other's work.
   */
  private static @Nullable CausalPast legacyOrder(StreamOrder stream) {
    if (stream.kind == StreamKind.DEFAULT) {
      return stream.device.enqueuedOnBlocking;
    }
    return stream.kind == StreamKind.BLOCKING ? stream.device.enqueuedOnDefault : null;
  }

  private static boolean applyLegacyOrder(StreamOrder stream) {
    CausalPast legacy = legacyOrder(stream);
    if (legacy != null) {
      stream.enqueued.join(legacy);
    }
    return legacy != null;
  }

  /** Updates the device's totals after something was enqueued on a stream. */
  private void noteEnqueued(StreamOrder stream) {
    DeviceOrder device = stream.device;
    if (stream.kind == StreamKind.DEFAULT) {
      device.enqueuedOnDefault.join(stream.enqueued);
    } else if (stream.kind == StreamKind.BLOCKING) {
      device.enqueuedOnBlocking.join(stream.enqueued);
    }
    if (!stream.busy) {
      busyDevices.add(device);
      if (stream.retired) {
        device.enqueuedOnRetired.join(stream.enqueued);
      } else {
        stream.busy = true;
        device.busy.add(stream);
      }
    }
  }
}
