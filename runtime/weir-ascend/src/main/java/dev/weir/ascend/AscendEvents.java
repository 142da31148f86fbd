package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import dev.weir.vendor.VendorApi;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/** ACL's events, of the one kind that can be recorded again, waited for and timed. */
record AscendEvents(CaptureLock quiet) implements VendorApi.Events {
  @Override
  public boolean crossDevices() {
    return false;
  }

  @Override
  public long create() {
    return Acl.CREATE_EVENT.make(Constants.ACL_EVENT_SYNC | Constants.ACL_EVENT_TIME_LINE);
  }

  @Override
  public void record(long event, long stream) {
    Acl.RECORD_EVENT.call(event, stream);
  }

  @Override
  public void await(long stream, long event) {
    Acl.WAIT_FOR_EVENT.call(stream, event);
  }

  @Override
  public boolean isDone(long event) {
    return quiet.query(() -> Acl.QUERY_EVENT.ask(event))
        == Constants.ACL_EVENT_RECORDED_STATUS_COMPLETE;
  }

  /** Some releases refuse an end that came first. */
  @Override
  public double millisBetween(long start, long end) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment millis = arena.allocate(JAVA_FLOAT);
      int status = Acl.ELAPSED_TIME.status(millis.address(), start, end);
      if (status == Constants.ACL_ERROR_RT_EVENT_TIMESTAMP_REVERSAL) {
        var _ = Acl.takeMessage();
        return -Float.intBitsToFloat((int) Acl.ELAPSED_TIME.make(end, start));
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
