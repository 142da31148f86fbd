package dev.weir.intercept.opencl;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads the work of maps and unmaps. Both stand for what the host does between them: they write the
 * region if it is mapped for writing, and otherwise read it.
 */
final class MapCalls {
  private static final long READ = 1;

  private final MemoryCalls memories;
  private final PointerResolver pointers;

  private final TraceBuilder out;

  MapCalls(MemoryCalls memories, TraceBuilder out) {
    this.out = out;
    this.memories = memories;
    pointers = memories.pointers;
  }

  /** By their names less {@code clEnqueue}. */
  Map<String, CommandDecoder> readers() {
    return Map.of(
        "MapBuffer", (call, _) -> mapBuffer(call),
        "MapImage", (call, _) -> mapImage(call),
        "UnmapMemObject", (call, _) -> unmap(call, memories.read(call), call.in().word()),
        "SVMMap", this::mapSvm,
        "SVMUnmap", (call, _) -> unmapSvm(call));
  }

  private MemoryEffects mapBuffer(RecordedCall call) {
    MemoryObject buffer = memories.read(call);
    long flags = call.in().word();
    return map(call, buffer, StridedRegion.range(call.in().word(), call.in().word()), flags, 0);
  }

  private MemoryEffects mapImage(RecordedCall call) {
    MemoryObject image = memories.read(call);
    long flags = call.in().word();
    return map(
        call,
        image,
        ImageLayout.of(image).inside(call.in().triple(), call.in().triple()),
        flags,
        0);
  }

  private MemoryEffects mapSvm(RecordedCall call, QueueObject queue) {
    long flags = call.in().word();
    long pointer = call.in().word();
    long bytes = call.in().word();
    ResolvedPointer place = pointers.svm(pointer);
    if (place == null && !queue.systemSvm) {
      out.unknown("a pointer", call);
    }
    return place == null
        ? new MemoryEffects(call)
        : map(call, place.object(), StridedRegion.range(place.offset(), bytes), flags, pointer);
  }

  private MemoryEffects unmapSvm(RecordedCall call) {
    long pointer = call.in().word();
    ResolvedPointer place = pointers.svm(pointer);
    return unmap(call, place == null ? null : place.object(), pointer);
  }

  /** With no pointer, the call's result is the one. */
  private MemoryEffects map(
      RecordedCall call,
      @Nullable MemoryObject object,
      StridedRegion region,
      long flags,
      long pointer) {
    var work = new MemoryEffects(call);
    if (object == null) {
      return work;
    }
    var mapping = new Mapping(object, region, (flags & ~READ) != 0, call.origin());
    work.touchAsHost(new ResolvedPointer(object, 0), region, mapping.write);
    work.givesHostPointer = true;
    work.effect =
        new MemoryEffects.Effect() {
          @Override
          public void accepted(long result) {
            pointers.map(pointer == 0 ? result : pointer, mapping);
          }

          @Override
          public void written(QueueObject queue) {
            if (!object.isFineGrained() && !mapping.ended) {
              mapping.begin(work, out);
            }
          }
        };
    return work;
  }

  private MemoryEffects unmap(RecordedCall call, @Nullable MemoryObject object, long pointer) {
    var work = new MemoryEffects(call);
    Mapping mapping = object == null ? null : pointers.mapping(pointer, object);
    if (mapping == null) {
      return work;
    }
    // It is taken at once, so that another thread's unmap of the same address finds its own.
    pointers.unmap(pointer, mapping);
    work.touchAsHost(new ResolvedPointer(mapping.object(), 0), mapping.region, mapping.write);
    work.effect =
        new MemoryEffects.Effect() {
          @Override
          public void refused() {
            pointers.map(pointer, mapping);
          }

          @Override
          public void written(QueueObject queue) {
            mapping.ended = true;
            mapping.object().root().mappings.remove(mapping);
          }
        };
    return work;
  }
}
