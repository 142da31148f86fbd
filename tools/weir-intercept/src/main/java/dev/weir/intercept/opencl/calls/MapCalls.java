package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CommandTrait;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.memory.MappedRegion;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.PointerResolver;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.StridedRegion;
import dev.weir.intercept.translate.TraceBuilder;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Decodes maps and unmaps. Both stand for what the host does between them: they write the region if
 * it is mapped for writing, and otherwise read it.
 */
final class MapCalls {
  private static final long READ = 1;

  private final MemoryCalls memory;
  private final PointerResolver pointers;
  private final TraceBuilder trace;

  MapCalls(MemoryCalls memory, TraceBuilder trace) {
    this.trace = trace;
    this.memory = memory;
    pointers = memory.pointers;
  }

  /** By their names without {@code clEnqueue}. */
  Map<String, CommandDecoder> decoders() {
    return Map.of(
        "MapBuffer", (call, _) -> mapBuffer(call),
        "MapImage", (call, _) -> mapImage(call),
        "UnmapMemObject", (call, _) -> unmap(call, memory.readObject(call), call.in().word()),
        "SVMMap", this::mapSvm,
        "SVMUnmap", (call, _) -> unmapSvm(call));
  }

  private MemoryEffects mapBuffer(RecordedCall call) {
    MemoryObject buffer = memory.readObject(call);
    long flags = call.in().word();
    return map(call, buffer, StridedRegion.range(call.in().word(), call.in().word()), flags, 0);
  }

  private MemoryEffects mapImage(RecordedCall call) {
    MemoryObject image = memory.readObject(call);
    long flags = call.in().word();
    return map(
        call,
        image,
        MemoryCalls.layoutOf(image).regionInImage(call.in().triple(), call.in().triple()),
        flags,
        0);
  }

  private MemoryEffects mapSvm(RecordedCall call, QueueObject queue) {
    long flags = call.in().word();
    long pointer = call.in().word();
    long bytes = call.in().word();
    ResolvedPointer resolved = pointers.resolveSvm(pointer);
    if (resolved == null && !queue.hasSystemSvm()) {
      trace.unknownObject("a pointer", call);
    }
    return resolved == null
        ? new MemoryEffects(call)
        : map(
            call, resolved.object(), StridedRegion.range(resolved.offset(), bytes), flags, pointer);
  }

  private MemoryEffects unmapSvm(RecordedCall call) {
    long pointer = call.in().word();
    ResolvedPointer resolved = pointers.resolveSvm(pointer);
    return unmap(call, resolved == null ? null : resolved.object(), pointer);
  }

  /** If {@code pointer} is 0, the call's result is the mapped address. */
  private MemoryEffects map(
      RecordedCall call,
      @Nullable MemoryObject object,
      StridedRegion region,
      long flags,
      long pointer) {
    var effects = new MemoryEffects(call);
    if (object == null) {
      return effects;
    }
    var mapping = new MappedRegion(object, region, (flags & ~READ) != 0, call.origin());
    effects.add(mapping.hostAccess());
    effects.add(CommandTrait.HOST_POINTER);
    effects.setSideEffect(
        new MemoryEffects.SideEffect() {
          @Override
          public void onAccepted(long result) {
            pointers.addMapping(pointer == 0 ? result : pointer, mapping);
          }

          @Override
          public void onEmitted(QueueObject queue) {
            mapping.begin(effects.name(), trace);
          }
        });
    return effects;
  }

  private MemoryEffects unmap(RecordedCall call, @Nullable MemoryObject object, long pointer) {
    var effects = new MemoryEffects(call);
    MappedRegion mapping = object == null ? null : pointers.findMapping(pointer, object);
    if (mapping == null) {
      return effects;
    }
    // It is removed at once, so that another thread's unmap of the same address finds its own.
    pointers.removeMapping(pointer, mapping);
    effects.add(mapping.hostAccess());
    effects.setSideEffect(
        new MemoryEffects.SideEffect() {
          @Override
          public void onRejected() {
            pointers.addMapping(pointer, mapping);
          }

          @Override
          public void onEmitted(QueueObject queue) {
            mapping.end();
          }
        });
    return effects;
  }
}
