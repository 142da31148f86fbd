package dev.weir.run.opencl;

import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads the work of each command that moves or fills memory. */
final class Transfers {
  private static final long CONTENT_UNDEFINED = 1 << 1;

  private final Memories memories;
  private final Output out;

  Transfers(Memories memories, Output out) {
    this.memories = memories;
    this.out = out;
  }

  /** Those that a command buffer can hold too, by the part of the name that both forms share. */
  Map<String, WorkReader> recordable() {
    var readers = new LinkedHashMap<String, WorkReader>();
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
  Map<String, WorkReader> direct() {
    var readers = new LinkedHashMap<String, WorkReader>();
    readers.put("ReadBuffer", (call, _) -> transferBuffer(call, false));
    readers.put("WriteBuffer", (call, _) -> transferBuffer(call, true));
    readers.put("ReadBufferRect", (call, _) -> transferRect(call, false));
    readers.put("WriteBufferRect", (call, _) -> transferRect(call, true));
    readers.put("ReadImage", (call, _) -> transferImage(call, false));
    readers.put("WriteImage", (call, _) -> transferImage(call, true));
    readers.put("MigrateMemObjects", (call, _) -> migrate(call));
    readers.put("SVMMigrateMem", (call, _) -> new Work(call));
    return readers;
  }

  private Work transferBuffer(Call call, boolean toDevice) {
    MemoryObject buffer = memories.read(call);
    Box box = Box.range(call.in().word(), call.in().word());
    return transfer(call, buffer, box, Box.range(0, box.span()), toDevice);
  }

  private Work transferRect(Call call, boolean toDevice) {
    Fields in = call.in();
    MemoryObject buffer = memories.read(call);
    long[] origin = in.triple();
    long[] hostOrigin = in.triple();
    long[] region = in.triple();
    Box box = Box.of(origin, region, in.word(), in.word());
    return transfer(call, buffer, box, Box.of(hostOrigin, region, in.word(), in.word()), toDevice);
  }

  private Work transferImage(Call call, boolean toDevice) {
    Fields in = call.in();
    MemoryObject image = memories.read(call);
    long[] origin = in.triple();
    long[] region = in.triple();
    Pixels pixels = Pixels.of(image);
    Box host = pixels.outside(region, in.word(), in.word());
    return transfer(call, image, pixels.inside(origin, region), host, toDevice);
  }

  /** Reads the host pointer, which comes last in each. */
  private Work transfer(
      Call call, @Nullable MemoryObject object, Box box, Box host, boolean toDevice) {
    var work = new Work(call);
    touch(work, object, box, toDevice);
    work.givesHostPointer = true;
    work.upload = toDevice;
    work.touchAsHost(
        memories.pointers.host(call.in().word(), host.start() + host.span()), host, !toDevice);
    return work;
  }

  private Work copyBuffer(Call call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long source = call.in().word();
    long target = call.in().word();
    long bytes = call.in().word();
    return copy(call, from, Box.range(source, bytes), to, Box.range(target, bytes));
  }

  private Work copyRect(Call call) {
    Fields in = call.in();
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] source = in.triple();
    long[] target = in.triple();
    long[] region = in.triple();
    Box read = Box.of(source, region, in.word(), in.word());
    return copy(call, from, read, to, Box.of(target, region, in.word(), in.word()));
  }

  private Work copyImage(Call call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] source = call.in().triple();
    long[] target = call.in().triple();
    long[] region = call.in().triple();
    return copy(
        call,
        from,
        Pixels.of(from).inside(source, region),
        to,
        Pixels.of(to).inside(target, region));
  }

  private Work copyImageToBuffer(Call call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long[] origin = call.in().triple();
    long[] region = call.in().triple();
    Pixels pixels = Pixels.of(from);
    Box packed = pixels.outside(region, 0, 0).movedBy(call.in().word());
    return copy(call, from, pixels.inside(origin, region), to, packed);
  }

  private Work copyBufferToImage(Call call) {
    MemoryObject from = memories.read(call);
    MemoryObject to = memories.read(call);
    long offset = call.in().word();
    long[] origin = call.in().triple();
    long[] region = call.in().triple();
    Pixels pixels = Pixels.of(to);
    return copy(
        call,
        from,
        pixels.outside(region, 0, 0).movedBy(offset),
        to,
        pixels.inside(origin, region));
  }

  private static Work copy(
      Call call, @Nullable MemoryObject from, Box read, @Nullable MemoryObject to, Box written) {
    var work = new Work(call);
    touch(work, from, read, false);
    touch(work, to, written, true);
    return work;
  }

  private Work fillBuffer(Call call) {
    var work = new Work(call);
    touch(work, memories.read(call), Box.range(call.in().word(), call.in().word()), true);
    return work;
  }

  private Work fillImage(Call call) {
    var work = new Work(call);
    MemoryObject image = memories.read(call);
    touch(work, image, Pixels.of(image).inside(call.in().triple(), call.in().triple()), true);
    return work;
  }

  /** Either side may be plain host memory. */
  private Work copySvm(Call call) {
    long to = call.in().word();
    long from = call.in().word();
    long bytes = call.in().word();
    var work = new Work(call);
    work.touchAsHost(memories.pointers.host(from, bytes), Box.range(0, bytes), false);
    work.touchAsHost(memories.pointers.host(to, bytes), Box.range(0, bytes), true);
    return work;
  }

  private Work fillSvm(Call call, Queue queue) {
    long pointer = call.in().word();
    long bytes = call.in().word();
    var work = new Work(call);
    Place place =
        queue.systemSvm ? memories.pointers.host(pointer, bytes) : memories.pointers.svm(pointer);
    if (place == null) {
      out.unknown("a pointer", call);
    } else {
      work.touch(place.object(), Box.range(place.offset(), bytes), true, false);
    }
    return work;
  }

  private Work migrate(Call call) {
    long[] handles = call.in().list();
    boolean discards = (call.in().word() & CONTENT_UNDEFINED) != 0;
    var work = new Work(call);
    for (long handle : handles) {
      MemoryObject object = memories.find(handle, call);
      if (object != null) {
        work.touch(object, object.all(), discards, false);
      }
    }
    return work;
  }

  private static void touch(Work work, @Nullable MemoryObject object, Box box, boolean write) {
    if (object != null) {
      work.touch(object, box, write, false);
    }
  }
}
