package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weir.vendor.api.EventApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** ACL's events, of the one kind that can be recorded again, waited for and timed. */
record AscendEventApi(CaptureLock captureLock) implements EventApi {
  @Override
  public boolean supportsCrossDeviceWaits() {
    return false;
  }

  @Override
  public long create() {
    return Acl.CREATE_EVENT.callOutFirst(
        AclConstants.ACL_EVENT_SYNC | AclConstants.ACL_EVENT_TIME_LINE);
  }

  @Override
  public void record(long event, long stream) {
    Acl.RECORD_EVENT.call(event, stream);
  }

  @Override
  public void enqueueWait(long stream, long event) {
    Acl.WAIT_FOR_EVENT.call(stream, event);
  }

  @Override
  public boolean isDone(long event) {
    return captureLock.query(() -> Acl.QUERY_EVENT.callOutLast(event))
        == AclConstants.ACL_EVENT_RECORDED_STATUS_COMPLETE;
  }

  /** Some releases reject an end that completed before the start, so those are swapped. */
  @Override
  public double millisBetween(long start, long end) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment millis = arena.allocate(JAVA_FLOAT);
      int status = Acl.ELAPSED_TIME.status(millis.address(), start, end);
      if (status == AclConstants.ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL) {
        var _ = Acl.takeErrorMessage();
        return -Float.intBitsToFloat((int) Acl.ELAPSED_TIME.callOutFirst(end, start));
      }
      Acl.ELAPSED_TIME.check(status);
      return millis.get(JAVA_FLOAT, 0);
    }
  }

  @Override
  public void destroy(long event) {
    Acl.DESTROY_EVENT.call(event);
  }
}
