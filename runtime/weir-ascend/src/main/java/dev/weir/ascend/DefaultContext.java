package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.api.ContextBinding;
import dev.weir.vendor.binding.Upcalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * One reference to a device's default context, which other code gets from {@code aclrtSetDevice}.
 *
 * @param streamsLeft how many streams the device had free when it was opened
 */
record DefaultContext(int device, long handle, int streamsLeft) implements ContextBinding {
  /** The lowest limit of any product, for a release that cannot report its own. */
  private static final int MIN_STREAM_LIMIT = 512;

  static DefaultContext open(int device) {
    int[] streams = {MIN_STREAM_LIMIT};
    long handle =
        Upcalls.runPinned(
            () -> {
              long previous = current();
              Acl.SET_DEVICE.call(device);
              try {
                if (Acl.STREAMS_LEFT.exists()) {
                  streams[0] = (int) Acl.STREAMS_LEFT.callOutFirst();
                }
                return Acl.GET_CURRENT.callOutFirst();
              } catch (DeviceException failure) {
                var _ = Acl.RESET_DEVICE.tryCall(device);
                throw failure;
              } finally {
                restoreIfAny(previous);
              }
            });
    return new DefaultContext(device, handle, streams[0]);
  }

  @Override
  public long enter() {
    long previous = current();
    if (previous == handle) {
      return 0;
    }
    Acl.SET_CURRENT.call(handle);
    return previous;
  }

  @Override
  public void restore(long previous) {
    restoreIfAny(previous);
  }

  @Override
  public void release() {
    var _ =
        Upcalls.runPinned(
            () -> {
              long previous = enter();
              try {
                Acl.RESET_DEVICE.call(device);
              } finally {
                restoreIfAny(previous);
              }
              return 0;
            });
  }

  /**
   * The current context, or 0. ACL returns an error if there is none, or if its device was reset.
   */
  private static long current() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment context = arena.allocate(JAVA_LONG);
      return Acl.GET_CURRENT.tryCall(context.address()) == 0 ? context.get(JAVA_LONG, 0) : 0;
    }
  }

  private static void restoreIfAny(long context) {
    if (context != 0) {
      var _ = Acl.SET_CURRENT.tryCall(context);
    }
  }
}
