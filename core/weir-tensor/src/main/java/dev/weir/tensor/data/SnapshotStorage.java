package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/**
 * Native memory that a tensor owns, and that is released when the tensor is unreachable. An
 * automatic arena would do the same, but its memory counts against {@code -Xmx}.
 */
public final class SnapshotStorage implements Storage, Storage.Reader {
  /** A smaller snapshot is an array, since closing a shared arena interrupts every thread. */
  private static final int MAX_HEAP_BYTES = 4 << 10;

  private static final long MIN_GROWTH_BYTES = 256 << 20;

  private static final Cleaner CLEANER = Cleaner.create();
  private static final AtomicLong HELD_BYTES = new AtomicLong();

  /** The least that was held since a collection was last requested. */
  private static final AtomicLong LOW_WATER_BYTES = new AtomicLong();

  private final MemorySegment bytes;

  private SnapshotStorage(MemorySegment bytes) {
    this.bytes = bytes;
  }

  /** A tensor with memory of its own, which {@code fill} writes and must not keep. */
  @SuppressWarnings("MustBeClosedChecker") // The cleaner closes the arena.
  public static StoredTensor tensor(DataType type, List<Long> shape, Consumer<MemorySegment> fill) {
    long size = Shapes.length(shape) * type.bytes();
    if (size <= MAX_HEAP_BYTES) {
      MemorySegment array = MemorySegment.ofArray(new byte[(int) size]);
      fill.accept(array);
      return StoredTensor.inMemory(type, shape, array);
    }
    collectIfGrown();
    Arena arena = Arena.ofShared();
    var storage = new SnapshotStorage(arena.allocate(size, Long.BYTES));
    HELD_BYTES.addAndGet(size);
    CLEANER.register(
        storage,
        () -> {
          arena.close();
          LOW_WATER_BYTES.accumulateAndGet(HELD_BYTES.addAndGet(-size), Math::min);
        });
    fill.accept(storage.bytes);
    return StoredTensor.inNativeOrder(type, shape, storage);
  }

  /**
   * The collector cannot see this memory, so a program that makes little other garbage would never
   * release it. As the JDK does for direct buffers, this asks for a collection: once the snapshots
   * have doubled. A collection's pause grows with the heap, so a larger heap has fewer of them.
   */
  private static void collectIfGrown() {
    long held = HELD_BYTES.get();
    long low = LOW_WATER_BYTES.get();
    long minGrowth = Math.max(MIN_GROWTH_BYTES, Runtime.getRuntime().totalMemory() / 4);
    if (held - low > Math.max(low, minGrowth) && LOW_WATER_BYTES.compareAndSet(low, held)) {
      System.gc();
    }
  }

  @Override
  public long size() {
    return bytes.byteSize();
  }

  @Override
  public Reader open() {
    return this;
  }

  @Override
  public void read(long offset, MemorySegment into) {
    into.copyFrom(bytes.asSlice(offset, into.byteSize()));
  }

  @Override
  public MemorySegment whole() {
    return bytes;
  }

  /** Keeps the memory for as long as a reader is open. */
  @Override
  @SuppressWarnings("ReachabilityFenceUsage") // The reader's owner calls this in a finally block.
  public void close() {
    Reference.reachabilityFence(this);
  }
}
