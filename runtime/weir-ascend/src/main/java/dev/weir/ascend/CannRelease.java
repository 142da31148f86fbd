package dev.weir.ascend;

import dev.weir.runtime.DeviceException;
import java.util.List;
import java.util.Optional;

/** Detects a CANN release that is too old, by the functions that it lacks. */
final class CannRelease {
  private static final String OLDEST = "8.5";

  private static final List<Acl> FOR_STREAMS =
      List.of(
          Acl.INIT,
          Acl.RECENT_ERROR,
          Acl.CREATE_STREAM,
          Acl.SET_FAILURE_MODE,
          Acl.QUERY_STREAM,
          Acl.DESTROY_STREAM_FORCE,
          Acl.CREATE_EVENT,
          Acl.QUERY_EVENT);

  private static final List<Acl> FOR_KERNELS =
      List.of(
          Acl.LOAD_BINARY,
          Acl.GET_FUNCTION,
          Acl.UNLOAD_BINARY,
          Acl.START_ARGUMENTS,
          Acl.APPEND_ARGUMENT,
          Acl.FINALIZE_ARGUMENTS,
          Acl.LAUNCH);

  private CannRelease() {}

  static void requireStreams() {
    require(FOR_STREAMS);
  }

  static void requireKernels() {
    require(FOR_KERNELS);
  }

  /**
   * A note for the device's description if this release cannot run kernels, or else an empty
   * string.
   */
  static String deviceNote() {
    return firstAbsent(FOR_KERNELS).isEmpty() ? "" : "; kernels need CANN " + OLDEST + " or later";
  }

  private static void require(List<Acl> calls) {
    Optional<Acl> absent = firstAbsent(calls);
    if (absent.isPresent()) {
      throw new DeviceException(
          "%s has no %s; install CANN %s or later"
              .formatted(AclLibrary.INSTANCE.require(), absent.get().symbol(), OLDEST));
    }
  }

  private static Optional<Acl> firstAbsent(List<Acl> calls) {
    return calls.stream().filter(call -> !call.exists()).findFirst();
  }
}
