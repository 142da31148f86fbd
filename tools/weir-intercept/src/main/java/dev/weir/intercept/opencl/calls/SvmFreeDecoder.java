package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.CommandTrait;
import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.memory.MemoryObject;
import dev.weir.intercept.opencl.memory.ResolvedPointer;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.trace.Origin;
import java.util.LinkedHashMap;
import java.util.Map;

/** Decodes {@code clEnqueueSVMFree}. */
record SvmFreeDecoder(MemoryCalls memory) implements CommandDecoder {
  @Override
  public MemoryEffects decode(RecordedCall call, QueueObject queue) {
    long[] addresses = call.in().list();
    var effects = new MemoryEffects(call);
    // If there is a callback, it does the freeing.
    if (call.in().flag()) {
      effects.add(CommandTrait.CALLS_BACK);
      effects.add(CommandTrait.HOST_CODE);
      return effects;
    }
    Map<Long, MemoryObject> objects = new LinkedHashMap<>();
    for (long address : addresses) {
      MemoryObject object = memory.findSvmToFree(address, call);
      if (object != null) {
        objects.put(address, object);
        // A free in the trace has no wait list, so on an out-of-order queue a write stands for it.
        if (!queue.isInOrder() && !object.isFreed()) {
          effects.addHostAccess(new ResolvedPointer(object, 0), object.all(), true);
        }
      }
    }
    Origin origin = call.origin();
    effects.setSideEffect(
        new MemoryEffects.SideEffect() {
          @Override
          public void onEmitted(QueueObject on) {
            objects.forEach(
                (address, object) -> {
                  object.free(on.isInOrder() ? on : null, !on.isInOrder(), origin);
                  memory.pointers.rememberFreed(address, object);
                });
          }
        });
    return effects;
  }
}
