package dev.weir.intercept.opencl;

import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The objects of one sort, by handle. The latest that have ended stay until their handle is given
 * to another, so that a late use is known for what it is.
 */
final class HandleTable<T extends RefCounted> {
  private final Map<Long, T> objects = new HashMap<>();
  private final Queue<Map.Entry<Long, T>> ended = new ArrayDeque<>();
  private final int remembered;
  private Consumer<RecordedCall> whenLateRelease = _ -> {};
  private boolean forgot;

  /** An unknown extension may have made objects, whose release is no fault. */
  private boolean hasStrangers;

  /** Also handles {@code clRetain<suffix>} and {@code clRelease<suffix>}. */
  HandleTable(CallDispatcher calls, String suffix, int remembered) {
    this.remembered = remembered;
    calls.on(
        "clRetain" + suffix,
        call -> {
          T object = find(call.in().word());
          if (object != null) {
            object.retain();
          }
        });
    calls.on(
        "clRelease" + suffix,
        call -> {
          long handle = call.in().word();
          T object = find(handle);
          if (object != null) {
            object.release(call.origin());
          } else if (handle != 0 && forgot && !hasStrangers) {
            whenLateRelease.accept(call);
          }
        });
  }

  /** The same, and it reports a release that may be a second one, of an object long ended. */
  HandleTable(CallDispatcher calls, String suffix, int remembered, TraceBuilder out) {
    this(calls, suffix, remembered);
    whenLateRelease =
        call ->
            out.notModelled(
                "%s is given an object that is neither alive nor among the last %s that were released, so it may be released twice"
                    .formatted(call.name(), remembered),
                call.origin());
  }

  void add(long handle, T object) {
    objects.put(handle, object);
    object.handOut(
        () -> {
          ended.add(Map.entry(handle, object));
          keepEnded(remembered);
        });
  }

  /** Adds one whose references are not known. It lasts until the exit, and never leaks. */
  void adopt(long handle, T object) {
    add(handle, object);
    object.stopCounting();
  }

  @Nullable T find(long handle) {
    return objects.get(handle);
  }

  /** For when an ended object's handle may have been given to one that is not known here. */
  void forgetEnded() {
    hasStrangers = true;
    keepEnded(0);
  }

  /** At the exit, what the program has released is no leak of its own, whatever holds it. */
  void endAtExit(boolean leaksCount) {
    for (T object : List.copyOf(objects.values())) {
      if (!leaksCount || object.isReleased()) {
        object.endNow();
      }
    }
  }

  private void keepEnded(int count) {
    while (ended.size() > count) {
      Map.Entry<Long, T> oldest = ended.remove();
      forgot |= objects.remove(oldest.getKey(), oldest.getValue());
    }
  }
}
