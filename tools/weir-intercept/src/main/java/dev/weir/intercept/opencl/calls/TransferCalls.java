package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CommandTrait;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.memory.ImageLayout;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Decodes each command that moves or fills memory. */
final class TransferCalls {
  private static final long CONTENT_UNDEFINED = 1 << 1;

  private final MemoryCalls memory;
  private final TraceBuilder trace;

  TransferCalls(MemoryCalls memory, TraceBuilder trace) {
    this.memory = memory;
    this.trace = trace;
  }

  /** Those that a command buffer can hold too, by the part of the name that both forms share. */
  Map<String, CommandDecoder> recordable() {
    var decoders = new LinkedHashMap<String, CommandDecoder>();
    decoders.put("CopyBuffer", (call, _) -> copyBuffer(call));
    decoders.put("CopyBufferRect", (call, _) -> copyRect(call));
    decoders.put("CopyImage", (call, _) -> copyImage(call));
    decoders.put("CopyImageToBuffer", (call, _) -> copyImageToBuffer(call));
    decoders.put("CopyBufferToImage", (call, _) -> copyBufferToImage(call));
    decoders.put("FillBuffer", (call, _) -> fillBuffer(call));
    decoders.put("FillImage", (call, _) -> fillImage(call));
    decoders.put("SVMMemcpy", (call, _) -> copySvm(call));
    decoders.put("SVMMemFill", this::fillSvm);
    return decoders;
  }

  /** The others, by their names without {@code clEnqueue}. */
  Map<String, CommandDecoder> enqueueOnly() {
    var decoders = new LinkedHashMap<String, CommandDecoder>();
    decoders.put("ReadBuffer", (call, _) -> transferBuffer(call, false));
    decoders.put("WriteBuffer", (call, _) -> transferBuffer(call, true));
    decoders.put("ReadBufferRect", (call, _) -> transferRect(call, false));
    decoders.put("WriteBufferRect", (call, _) -> transferRect(call, true));
    decoders.put("ReadImage", (call, _) -> transferImage(call, false));
    decoders.put("WriteImage", (call, _) -> transferImage(call, true));
    decoders.put("MigrateMemObjects", (call, _) -> migrate(call));
    decoders.put("SVMMigrateMem", (call, _) -> new MemoryEffects(call));
    return decoders;
  }

  private MemoryEffects transferBuffer(RecordedCall call, boolean toDevice) {
    MemoryObject buffer = memory.readObject(call);
    StridedRegion region = StridedRegion.range(call.in().word(), call.in().word());
    return transfer(call, buffer, region, StridedRegion.range(0, region.span()), toDevice);
  }

  private MemoryEffects transferRect(RecordedCall call, boolean toDevice) {
    RecordReader in = call.in();
    MemoryObject buffer = memory.readObject(call);
    long[] origin = in.triple();
    long[] hostOrigin = in.triple();
    long[] extent = in.triple();
    StridedRegion region = StridedRegion.of(origin, extent, in.word(), in.word());
    return transfer(
        call, buffer, region, StridedRegion.of(hostOrigin, extent, in.word(), in.word()), toDevice);
  }

  private MemoryEffects transferImage(RecordedCall call, boolean toDevice) {
    RecordReader in = call.in();
    MemoryObject image = memory.readObject(call);
    long[] origin = in.triple();
    long[] extent = in.triple();
    ImageLayout layout = MemoryCalls.layoutOf(image);
    StridedRegion host = layout.regionInMemory(extent, in.word(), in.word());
    return transfer(call, image, layout.regionInImage(origin, extent), host, toDevice);
  }

  /** Reads the host pointer, which comes last in each. */
  private MemoryEffects transfer(
      RecordedCall call,
      @Nullable MemoryObject object,
      StridedRegion region,
      StridedRegion host,
      boolean toDevice) {
    var effects = new MemoryEffects(call);
    addAccess(effects, object, region, toDevice);
    effects.add(CommandTrait.HOST_POINTER);
    if (toDevice) {
      effects.add(CommandTrait.UPLOAD);
    }
    effects.addHostAccess(
        memory.pointers.resolve(call.in().word(), host.start() + host.span()), host, !toDevice);
    return effects;
  }

  private MemoryEffects copyBuffer(RecordedCall call) {
    MemoryObject from = memory.readObject(call);
    MemoryObject to = memory.readObject(call);
    long source = call.in().word();
    long target = call.in().word();
    long bytes = call.in().word();
    return copy(
        call, from, StridedRegion.range(source, bytes), to, StridedRegion.range(target, bytes));
  }

  private MemoryEffects copyRect(RecordedCall call) {
    RecordReader in = call.in();
    MemoryObject from = memory.readObject(call);
    MemoryObject to = memory.readObject(call);
    long[] source = in.triple();
    long[] target = in.triple();
    long[] extent = in.triple();
    StridedRegion read = StridedRegion.of(source, extent, in.word(), in.word());
    return copy(call, from, read, to, StridedRegion.of(target, extent, in.word(), in.word()));
  }

  private MemoryEffects copyImage(RecordedCall call) {
    MemoryObject from = memory.readObject(call);
    MemoryObject to = memory.readObject(call);
    long[] source = call.in().triple();
    long[] target = call.in().triple();
    long[] extent = call.in().triple();
    return copy(
        call,
        from,
        MemoryCalls.layoutOf(from).regionInImage(source, extent),
        to,
        MemoryCalls.layoutOf(to).regionInImage(target, extent));
  }

  private MemoryEffects copyImageToBuffer(RecordedCall call) {
    MemoryObject from = memory.readObject(call);
    MemoryObject to = memory.readObject(call);
    long[] origin = call.in().triple();
    long[] extent = call.in().triple();
    ImageLayout layout = MemoryCalls.layoutOf(from);
    StridedRegion packed = layout.regionInMemory(extent, 0, 0).movedBy(call.in().word());
    return copy(call, from, layout.regionInImage(origin, extent), to, packed);
  }

  private MemoryEffects copyBufferToImage(RecordedCall call) {
    MemoryObject from = memory.readObject(call);
    MemoryObject to = memory.readObject(call);
    long offset = call.in().word();
    long[] origin = call.in().triple();
    long[] extent = call.in().triple();
    ImageLayout layout = MemoryCalls.layoutOf(to);
    return copy(
        call,
        from,
        layout.regionInMemory(extent, 0, 0).movedBy(offset),
        to,
        layout.regionInImage(origin, extent));
  }

  private static MemoryEffects copy(
      RecordedCall call,
      @Nullable MemoryObject from,
      StridedRegion read,
      @Nullable MemoryObject to,
      StridedRegion written) {
    var effects = new MemoryEffects(call);
    addAccess(effects, from, read, false);
    addAccess(effects, to, written, true);
    return effects;
  }

  private MemoryEffects fillBuffer(RecordedCall call) {
    var effects = new MemoryEffects(call);
    addAccess(
        effects,
        memory.readObject(call),
        StridedRegion.range(call.in().word(), call.in().word()),
        true);
    return effects;
  }

  private MemoryEffects fillImage(RecordedCall call) {
    var effects = new MemoryEffects(call);
    MemoryObject image = memory.readObject(call);
    addAccess(
        effects,
        image,
        MemoryCalls.layoutOf(image).regionInImage(call.in().triple(), call.in().triple()),
        true);
    return effects;
  }

  /** Either side may be plain host memory. */
  private MemoryEffects copySvm(RecordedCall call) {
    long to = call.in().word();
    long from = call.in().word();
    long bytes = call.in().word();
    var effects = new MemoryEffects(call);
    effects.addHostAccess(
        memory.pointers.resolve(from, bytes), StridedRegion.range(0, bytes), false);
    effects.addHostAccess(memory.pointers.resolve(to, bytes), StridedRegion.range(0, bytes), true);
    return effects;
  }

  private MemoryEffects fillSvm(RecordedCall call, QueueObject queue) {
    long pointer = call.in().word();
    long bytes = call.in().word();
    var effects = new MemoryEffects(call);
    ResolvedPointer resolved =
        queue.hasSystemSvm()
            ? memory.pointers.resolve(pointer, bytes)
            : memory.pointers.resolveSvm(pointer);
    if (resolved == null) {
      trace.unknownObject("a pointer", call);
    } else {
      effects.addAccess(
          resolved.object(), StridedRegion.range(resolved.offset(), bytes), true, false);
    }
    return effects;
  }

  private MemoryEffects migrate(RecordedCall call) {
    long[] handles = call.in().list();
    boolean discards = (call.in().word() & CONTENT_UNDEFINED) != 0;
    var effects = new MemoryEffects(call);
    for (long handle : handles) {
      MemoryObject object = memory.find(handle, call);
      if (object != null) {
        effects.addAccess(object, object.all(), discards, false);
      }
    }
    return effects;
  }

  private static void addAccess(
      MemoryEffects effects, @Nullable MemoryObject object, StridedRegion region, boolean write) {
    if (object != null) {
      effects.addAccess(object, region, write, false);
    }
  }
}
