package dev.weir.cuda;

import dev.weir.vendor.api.EventApi;

/**
 * CUDA's events. All have timing enabled, since the program may ask for the time between any two.
 */
final class CudaEventApi implements EventApi {
  @Override
  public boolean supportsCrossDeviceWaits() {
    return true;
  }

  @Override
  public long create() {
    return Cu.CREATE_EVENT.callOutFirst(CudaConstants.CU_EVENT_DEFAULT);
  }

  @Override
  public void record(long event, long stream) {
    Cu.RECORD_EVENT.call(event, stream);
  }

  @Override
  public void enqueueWait(long stream, long event) {
    Cu.WAIT_FOR_EVENT.call(stream, event, 0);
  }

  @Override
  public boolean isDone(long event) {
    return Cu.QUERY_EVENT.isDone(event);
  }

  @Override
  public double millisBetween(long start, long end) {
    Cu call = Cu.ELAPSED_TIME.exists() ? Cu.ELAPSED_TIME : Cu.OLD_ELAPSED_TIME;
    return Float.intBitsToFloat((int) call.callOutFirst(start, end));
  }

  @Override
  public void destroy(long event) {
    Cu.DESTROY_EVENT.call(event);
  }
}
