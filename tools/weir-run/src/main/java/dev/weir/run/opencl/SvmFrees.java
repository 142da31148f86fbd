package dev.weir.run.opencl;

import dev.weir.trace.Origin;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads the work of {@code clEnqueueSVMFree}. */
record SvmFrees(Memories memories) implements WorkReader {
  @Override
  public Work read(Call call, Queue queue) {
    long[] addresses = call.in().list();
    var work = new Work(call);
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
          work.touchAsHost(new Place(object, 0), object.all(), true);
        }
      }
    }
    Origin origin = call.origin();
    work.effect =
        new Work.Effect() {
          @Override
          public void written(Queue on) {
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
