package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Priority;
import dev.weir.vendor.api.HostCallbackQueue;
import dev.weir.vendor.api.StreamApi;
import java.util.OptionalLong;
import java.util.Set;

/** CUDA's streams. */
final class CudaStreamApi implements StreamApi {
  /** The flag that orders a stream with CUDA's NULL stream, on which some libraries work. */
  private static final String BLOCKING = "blocking";

  /** CUDA states no limit. */
  private static final int MAX_STREAMS = 2_048;

  private final long context;
  private final WaitCounterPool counters = new WaitCounterPool();

  CudaStreamApi(long context) {
    this.context = context;
  }

  @Override
  public Set<String> flags() {
    return Set.of(BLOCKING);
  }

  @Override
  public int limit() {
    return MAX_STREAMS;
  }

  /**
   * CUDA's default priority is its lowest, so {@code NORMAL} is mapped to the middle of the range.
   */
  @Override
  public long create(Priority priority, Set<String> flags) {
    int highest = (int) Cu.PRIORITY_RANGE.callOutLast(0);
    int lowest = (int) Cu.PRIORITY_RANGE.callOutFirst(0);
    return Cu.CREATE_STREAM.callOutFirst(
        flags.contains(BLOCKING)
            ? CudaConstants.CU_STREAM_DEFAULT
            : CudaConstants.CU_STREAM_NON_BLOCKING,
        switch (priority) {
          case LOW -> lowest;
          case NORMAL -> (lowest + highest) / 2;
          case HIGH -> highest;
        });
  }

  @Override
  public void requireUsable(long stream) {
    if (stream == CudaConstants.CU_STREAM_PER_THREAD) {
      throw new DeviceException("CU_STREAM_PER_THREAD is another stream on each thread");
    }
    if (Cu.STREAM_CONTEXT.callOutLast(stream) != context) {
      throw new DeviceException("it is of another context; make it in this device's primary one");
    }
  }

  @Override
  public OptionalLong id(long stream) {
    return OptionalLong.of(Cu.STREAM_ID.callOutLast(stream));
  }

  @Override
  public boolean isIdle(long stream) {
    return Cu.QUERY_STREAM.isDone(stream);
  }

  @Override
  public HostCallbackQueue createCallbackQueue(long stream) {
    return new CudaHostCallbacks(stream, counters);
  }

  /** Ignores {@code byForce}: CUDA never waits here, and lets the pending work run. */
  @Override
  public void destroy(long stream, boolean byForce) {
    Cu.DESTROY_STREAM.call(stream);
  }

  @Override
  public void close() {
    counters.close();
  }
}
