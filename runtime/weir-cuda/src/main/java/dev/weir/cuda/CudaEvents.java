package dev.weir.cuda;

import dev.weir.vendor.VendorApi;

/** CUDA's events. Each has a time, since any two may be asked for the time between them. */
final class CudaEvents implements VendorApi.Events {
  @Override
  public boolean crossDevices() {
    return true;
  }

  @Override
  public long create() {
    return Cu.CREATE_EVENT.make(Constants.CU_EVENT_DEFAULT);
  }

  @Override
  public void record(long event, long stream) {
    Cu.RECORD_EVENT.call(event, stream);
  }

  @Override
  public void await(long stream, long event) {
    Cu.WAIT_FOR_EVENT.call(stream, event, 0);
  }

  @Override
  public boolean isDone(long event) {
    return Cu.QUERY_EVENT.isDone(event);
  }

  @Override
  public double millisBetween(long start, long end) {
    Cu call = Cu.ELAPSED_TIME.exists() ? Cu.ELAPSED_TIME : Cu.OLD_ELAPSED_TIME;
    return Float.intBitsToFloat((int) call.make(start, end));
  }

  @Override
  public void destroy(long event) {
    Cu.DESTROY_EVENT.call(event);
  }
}
