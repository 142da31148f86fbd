package dev.weir.intercept.opencl;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the work of each command that moves or fills memory. */
final class TransferCalls {
  private static final long CONTENT_UNDEFINED = 1 << 1;

  private final MemoryCalls memories;
  private final TraceBuilder out;

  TransferCalls(MemoryCalls memories, TraceBuilder out) {
    this.memories = memories;
    this.out = out;
  }

  /** Those that a command buffer can hold too, by the part of the name that both forms share. */
  Map<String, CommandDecoder> recordable() {
    var readers = new LinkedHashMap<String, CommandDecoder>();
    readers.put("CopyBuffer", (call, _) -> copyBuffer(call));
    readers.put("CopyBufferRect", (call, _) -> copyRect(call));
    readers.put("CopyImage", (call, _) -> copyImage(call));
    readers.put("CopyImageToBuffer", (call, _) -> copyImageToBuffer(call));
    readers.put("CopyBufferToImage", (call, _) -> copyBufferToImage(call));
    readers.put("FillBuffer", (call, _) -> fillBuffer(call));
    readers.put("FillImage", (call, _) -> fillImage(call));
    readers.put("SVMMemcpy", (call, _) -> copySvm(call));
    readers.put("SVMMemFill", this::fillSvm);
    return readers;
  }

  /** The others, by their names less {@code clEnqueue}. */
  Map<String, CommandDecoder> direct() {
    var readers = new LinkedHashMap<String, CommandDecoder>();
    readers.put("ReadBuffer", (call, _) -> transferBuffer(call, false));
    readers.put("WriteBuffer", (call, _) -> transferBuffer(call, true));
    readers.put("ReadBufferRect", (call, _) -> transferRect(call, false));
    readers.put("WriteBufferRect", (call, _) -> transferRect(call, true));
    readers.put("ReadImage", (call, _) -> transferImage(call, false));
    readers.put("WriteImage", (call, _) -> transferImage(call, true));
    readers.put("MigrateMemObjects", (call, _) -> migrate(call));
    readers.put("SVMMigrateMem", (call, _) -> new MemoryEffects(call));
    return readers;
  }

  private MemoryEffects transferBuffer(RecordedCall call, boolean toDevice) {
    MemoryObject buffer = memories.read(call);
    StridedRegion box = StridedRegion.range(call.in().word(), call.in().word());
    return transfer(call, buffer, box, StridedRegion.range(0, box.span()), toDevice);
  }

  private MemoryEffects transferRect(RecordedCall call, boolean toDevice) {
    RecordReader in = call.in();
    MemoryObject buffer = memories.read(call);
    long[] origin = in.triple();
    long[] hostOrigin = in.triple();
    long[] region = in.triple();
    StridedRegion box = StridedRegion.of(origin, region, in.word(), in.word());
    return transfer(
        call, buffer, box, StridedRegion.of(hostOrigin, region, in.word(), in.word()), toDevice);
  }

  private MemoryEffects transferImage(RecordedCall call, boolean toDevice) {
    RecordReader in = call.in();
    MemoryObject image = memories.read(call);
    long[] origin = in.triple();
    long[] region = in.triple();
    ImageLayout pixels = ImageLayout.of(image);
    StridedRegion host = pixels.outside(region, in.word(), in.word());
    return transfer(call, image, pixels.inside(origin, region), host, toDevice);
  }

  /** Reads the host pointer, which comes last in each. */
  private MemoryEffects transfer(
      RecordedCall call,
      @Nullable MemoryObject object,
      StridedRegion box,
      StridedRegion host,
      boolean toDevice) {
    var work = new MemoryEffects(call);
    touch(work, object, box, toDevice);
    work.givesHostPointer = true;
    work.upload = toDevice;
    work.touchAsHost(
        memories.pointers.host(call.in().word(), host.start() + host.span()), host, !toDevice);
    return work;
  }

  private MemoryEffects copyBuffer(RecordedCall call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long source = call.in().word();
    long target = call.in().word();
    long bytes = call.in().word();
    return copy(
        call, from, StridedRegion.range(source, bytes), to, StridedRegion.range(target, bytes));
  }

  private MemoryEffects copyRect(RecordedCall call) {
    RecordReader in = call.in();
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] source = in.triple();
    long[] target = in.triple();
    long[] region = in.triple();
    StridedRegion read = StridedRegion.of(source, region, in.word(), in.word());
    return copy(call, from, read, to, StridedRegion.of(target, region, in.word(), in.word()));
  }

  private MemoryEffects copyImage(RecordedCall call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] source = call.in().triple();
    long[] target = call.in().triple();
    long[] region = call.in().triple();
    return copy(
        call,
        from,
        ImageLayout.of(from).inside(source, region),
        to,
        ImageLayout.of(to).inside(target, region));
  }

  private MemoryEffects copyImageToBuffer(RecordedCall call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] origin = call.in().triple();
    long[] region = call.in().triple();
    ImageLayout pixels = ImageLayout.of(from);
    StridedRegion packed = pixels.outside(region, 0, 0).movedBy(call.in().word());
    return copy(call, from, pixels.inside(origin, region), to, packed);
  }

  private MemoryEffects copyBufferToImage(RecordedCall call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long offset = call.in().word();
    long[] origin = call.in().triple();
    long[] region = call.in().triple();
    ImageLayout pixels = ImageLayout.of(to);
    return copy(
        call,
        from,
        pixels.outside(region, 0, 0).movedBy(offset),
        to,
        pixels.inside(origin, region));
  }

  private static MemoryEffects copy(
      RecordedCall call,
      @Nullable MemoryObject from,
      StridedRegion read,
      @Nullable MemoryObject to,
      StridedRegion written) {
    var work = new MemoryEffects(call);
    touch(work, from, read, false);
    touch(work, to, written, true);
    return work;
  }

  private MemoryEffects fillBuffer(RecordedCall call) {
    var work = new MemoryEffects(call);
    touch(work, memories.read(call), StridedRegion.range(call.in().word(), call.in().word()), true);
    return work;
  }

  private MemoryEffects fillImage(RecordedCall call) {
    var work = new MemoryEffects(call);
    MemoryObject image = memories.read(call);
    touch(work, image, ImageLayout.of(image).inside(call.in().triple(), call.in().triple()), true);
    return work;
  }

  /** Either side may be plain host memory. */
  private MemoryEffects copySvm(RecordedCall call) {
    long to = call.in().word();
    long from = call.in().word();
    long bytes = call.in().word();
    var work = new MemoryEffects(call);
    work.touchAsHost(memories.pointers.host(from, bytes), StridedRegion.range(0, bytes), false);
    work.touchAsHost(memories.pointers.host(to, bytes), StridedRegion.range(0, bytes), true);
    return work;
  }

  private MemoryEffects fillSvm(RecordedCall call, QueueObject queue) {
    long pointer = call.in().word();
    long bytes = call.in().word();
    var work = new MemoryEffects(call);
    ResolvedPointer place =
        queue.systemSvm ? memories.pointers.host(pointer, bytes) : memories.pointers.svm(pointer);
    if (place == null) {
      out.unknown("a pointer", call);
    } else {
      work.touch(place.object(), StridedRegion.range(place.offset(), bytes), true, false);
    }
    return work;
  }

  private MemoryEffects migrate(RecordedCall call) {
    long[] handles = call.in().list();
    boolean discards = (call.in().word() & CONTENT_UNDEFINED) != 0;
    var work = new MemoryEffects(call);
    for (long handle : handles) {
      MemoryObject object = memories.find(handle, call);
      if (object != null) {
        work.touch(object, object.all(), discards, false);
      }
    }
    return work;
  }

  private static void touch(
      MemoryEffects work, @Nullable MemoryObject object, StridedRegion box, boolean write) {
    if (object != null) {
      work.touch(object, box, write, false);
    }
  }
}
