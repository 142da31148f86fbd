package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads the work of {@code clEnqueueSVMFree}. */
record SvmFrees(MemoryCalls memories) implements CommandDecoder {
  @Override
  public MemoryEffects read(RecordedCall call, QueueObject queue) {
    long[] addresses = call.in().list();
    var work = new MemoryEffects(call);
    // With a callback, freeing is left to that.
    work.callsBack = call.in().flag();
    if (work.callsBack) {
      return work;
    }
    Map<Long, MemoryObject> objects = new LinkedHashMap<>();
    for (long address : addresses) {
      MemoryObject object = memories.findSvmToFree(address, call);
      if (object != null) {
        objects.put(address, object);
        // A free follows a stream's position and no wait list, so out of order it stands as a
        // write.
        if (!queue.inOrder && !object.isFreed()) {
          work.touchAsHost(new ResolvedPointer(object, 0), object.all(), true);
        }
      }
    }
    Origin origin = call.origin();
    work.effect =
        new MemoryEffects.Effect() {
          @Override
          public void written(QueueObject on) {
            objects.forEach(
                (address, object) -> {
                  object.free(on.inOrder ? on : null, !on.inOrder, origin);
                  memories.pointers.noteFreed(address, object);
                });
          }
        };
    return work;
  }
}
