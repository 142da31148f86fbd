package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Priority;
import dev.weir.vendor.VendorApi;
import java.util.OptionalLong;
import java.util.Set;

/** CUDA's streams. */
final class CudaStreams implements VendorApi.Streams {
  /** Orders a stream with CUDA's own NULL stream, on which some libraries work. */
  private static final String BLOCKING = "blocking";

  /** CUDA states no limit. */
  private static final int MOST_STREAMS = 2_048;

  private final long context;
  private final WaitFlagPool counters = new WaitFlagPool();

  CudaStreams(long context) {
    this.context = context;
  }

  @Override
  public Set<String> flags() {
    return Set.of(BLOCKING);
  }

  @Override
  public int limit() {
    return MOST_STREAMS;
  }

  /** CUDA's default is its lowest priority, so the normal one is put halfway up. */
  @Override
  public long create(Priority priority, Set<String> flags) {
    int highest = (int) Cu.PRIORITY_RANGE.ask(0);
    int lowest = (int) Cu.PRIORITY_RANGE.make(0);
    return Cu.CREATE_STREAM.make(
        flags.contains(BLOCKING) ? Constants.CU_STREAM_DEFAULT : Constants.CU_STREAM_NON_BLOCKING,
        switch (priority) {
          case LOW -> lowest;
          case NORMAL -> (lowest + highest) / 2;
          case HIGH -> highest;
        });
  }

  @Override
  public void requireUsable(long stream) {
    if (stream == Constants.CU_STREAM_PER_THREAD) {
      throw new DeviceException("CU_STREAM_PER_THREAD is another stream on each thread");
    }
    if (Cu.STREAM_CONTEXT.ask(stream) != context) {
      throw new DeviceException("it is of another context; make it in this device's primary one");
    }
  }

  @Override
  public OptionalLong id(long stream) {
    return OptionalLong.of(Cu.STREAM_ID.ask(stream));
  }

  @Override
  public boolean isIdle(long stream) {
    return Cu.QUERY_STREAM.isDone(stream);
  }

  @Override
  public VendorApi.HostSteps hostSteps(long stream) {
    return new CudaHostCallbacks(stream, counters);
  }

  /** CUDA never waits here, and lets the pending work run. */
  @Override
  public void destroy(long stream, boolean byForce) {
    Cu.DESTROY_STREAM.call(stream);
  }

  @Override
  public void close() {
    counters.close();
  }
}
