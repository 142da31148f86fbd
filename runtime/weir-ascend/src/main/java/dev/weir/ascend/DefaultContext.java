package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.VendorApi;
import dev.weir.vendor.binding.Upcalls;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * One reference to a device's default context, which other code gets from {@code aclrtSetDevice}.
 *
 * @param streamsLeft how many streams the device had free when it was opened
 */
record DefaultContext(int device, long handle, int streamsLeft) implements VendorApi.Current {
  /** The fewest that any product has, for a release that cannot say. */
  private static final int FEWEST_STREAMS = 512;

  static DefaultContext open(int device) {
    int[] streams = {FEWEST_STREAMS};
    long handle =
        Upcalls.pinned(
            () -> {
              long before = current();
              Acl.SET_DEVICE.call(device);
              try {
                if (Acl.STREAMS_LEFT.exists()) {
                  streams[0] = (int) Acl.STREAMS_LEFT.make();
                }
                return Acl.GET_CURRENT.make();
              } catch (DeviceException refusal) {
                var _ = Acl.RESET_DEVICE.attempt(device);
                throw refusal;
              } finally {
                goBackTo(before);
              }
            });
    return new DefaultContext(device, handle, streams[0]);
  }

  @Override
  public long enter() {
    long before = current();
    if (before == handle) {
      return 0;
    }
    Acl.SET_CURRENT.call(handle);
    return before;
  }

  @Override
  public void restore(long other) {
    goBackTo(other);
  }

  @Override
  public void release() {
    var _ =
        Upcalls.pinned(
            () -> {
              long other = enter();
              try {
                Acl.RESET_DEVICE.call(device);
              } finally {
                goBackTo(other);
              }
              return 0;
            });
  }

  /** ACL calls it an error to have none, or one whose device was reset. */
  private static long current() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment context = arena.allocate(JAVA_LONG);
      return Acl.GET_CURRENT.attempt(context.address()) == 0 ? context.get(JAVA_LONG, 0) : 0;
    }
  }

  private static void goBackTo(long context) {
    if (context != 0) {
      var _ = Acl.SET_CURRENT.attempt(context);
    }
  }
}
