package dev.weir.intercept.opencl;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import java.util.ArrayList;
import java.util.List;

/** What a command does to memory, apart from where and when. */
final class MemoryEffects {
  /**
   * Bytes of an object.
   *
   * @param asHost it is made through a host pointer, which is what a mapping is there for
   */
  record Touch(
      MemoryObject object, StridedRegion box, boolean write, boolean assumed, boolean asHost) {}

  /** What it changes besides memory's contents. */
  interface Effect {
    Effect NONE = new Effect() {};

    /** The driver has taken it, and its call has given this result. */
    default void accepted(long result) {}

    /** The driver has not. */
    default void refused() {}

    /** It is in the trace. */
    default void written(QueueObject queue) {}
  }

  final String name;
  final Origin origin;
  final List<Touch> touches = new ArrayList<>(4);
  Effect effect = Effect.NONE;
  boolean kernel;

  /** The driver runs a callback of the program's when it gets to it. */
  boolean callsBack;

  /** It is a transfer or a map, so the host has a pointer to bytes that it uses. */
  boolean givesHostPointer;

  /** It writes a buffer or an image from the host's memory. */
  boolean upload;

  MemoryEffects(String name, Origin origin) {
    this.name = name;
    this.origin = origin;
  }

  MemoryEffects(RecordedCall call) {
    this(call.name(), call.origin());
  }

  /** The same from another site, and perhaps as a guess. */
  MemoryEffects replayed(Origin from, boolean doubted) {
    var copy = new MemoryEffects(name, from);
    copy.kernel = kernel;
    for (Touch touch : touches) {
      copy.touches.add(
          new Touch(touch.object, touch.box, touch.write, touch.assumed || doubted, touch.asHost));
    }
    return copy;
  }

  /** What may be left of an upload once the host's bytes have been copied, as a guess. */
  MemoryEffects remainder() {
    var rest = new MemoryEffects(name, origin);
    for (Touch touch : touches) {
      if (touch.write) {
        // The upload itself is checked against mappings.
        rest.touches.add(new Touch(touch.object, touch.box, true, true, true));
      }
    }
    return rest;
  }

  /** Whether the host could race with it by a plain load or store. */
  boolean usesHostMemory() {
    for (Touch touch : touches) {
      if (touch.object.isHostMemory()) {
        return true;
      }
    }
    return givesHostPointer;
  }

  void touch(MemoryObject object, StridedRegion box, boolean write, boolean assumed) {
    touches.add(new Touch(object, box, write, assumed, false));
  }

  /** The box starts from the place. */
  void touchAsHost(ResolvedPointer place, StridedRegion box, boolean write) {
    touches.add(new Touch(place.object(), box.movedBy(place.offset()), write, false, true));
  }

  void hold() {
    for (Touch touch : touches) {
      touch.object.hold();
    }
  }

  void drop() {
    for (Touch touch : touches) {
      touch.object.drop();
    }
  }

  void describe(QueueObject queue, List<Access> reads, List<Access> writes) {
    for (Touch touch : touches) {
      touch.object.noteUser(queue);
      touch.object.describe(touch.box, touch.assumed, touch.write ? writes : reads);
    }
  }
}
