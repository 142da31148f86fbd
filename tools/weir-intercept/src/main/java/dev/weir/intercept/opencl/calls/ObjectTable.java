package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.translate.CallDispatcher;
import dev.weir.intercept.translate.RecordedCall;
import dev.weir.intercept.translate.RefCounted;
import dev.weir.intercept.translate.TraceBuilder;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The objects of one type, by handle. The most recently destroyed stay until their handle is
 * reused, so that a use after the release is recognized.
 */
final class ObjectTable<T extends RefCounted> {
  private final Map<Long, T> objects = new HashMap<>();
  private final Queue<Map.Entry<Long, T>> destroyed = new ArrayDeque<>();
  private final int remembered;
  private Consumer<RecordedCall> onLateRelease = _ -> {};
  private boolean forgotAny;

  /** An unknown extension may have created objects, whose release is not an error. */
  private boolean mayHaveUnknownObjects;

  /** Also handles {@code clRetain<suffix>} and {@code clRelease<suffix>}. */
  ObjectTable(CallDispatcher calls, String suffix, int remembered) {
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
          } else if (handle != 0 && forgotAny && !mayHaveUnknownObjects) {
            onLateRelease.accept(call);
          }
        });
  }

  /**
   * The same, and it reports a release that may be a second one, of an object destroyed long ago.
   */
  ObjectTable(CallDispatcher calls, String suffix, int remembered, TraceBuilder trace) {
    this(calls, suffix, remembered);
    onLateRelease =
        call ->
            trace.notModelled(
                "%s is given an object that is neither alive nor among the last %s that were released, so it may be released twice"
                    .formatted(call.name(), remembered),
                call.origin());
  }

  void add(long handle, T object) {
    objects.put(handle, object);
    object.handOut(
        () -> {
          destroyed.add(Map.entry(handle, object));
          trimDestroyed(remembered);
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

  /** Call when an unknown function may have reused a destroyed object's handle. */
  void forgetDestroyed() {
    mayHaveUnknownObjects = true;
    trimDestroyed(0);
  }

  /** An object that the program has released is not a leak, whatever internal references it has. */
  void destroyAtExit(boolean reportsLeaks) {
    for (T object : List.copyOf(objects.values())) {
      if (!reportsLeaks || object.isReleased()) {
        object.destroy();
      }
    }
  }

  private void trimDestroyed(int count) {
    while (destroyed.size() > count) {
      Map.Entry<Long, T> oldest = destroyed.remove();
      forgotAny |= objects.remove(oldest.getKey(), oldest.getValue());
    }
  }
}
