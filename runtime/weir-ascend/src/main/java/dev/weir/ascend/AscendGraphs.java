package dev.weir.ascend;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.VendorApi;

/** ACL's captured models, which it calls {@code aclmdlRI}. */
record AscendGraphs(CaptureLock quiet) implements VendorApi.Graphs {
  @Override
  public boolean exist() {
    return Acl.BEGIN_CAPTURE.exists();
  }

  @Override
  public long capture(long stream, Runnable body) {
    return quiet.capture(
        () -> {
          // The other modes would refuse other threads' plain copies meanwhile.
          Acl.BEGIN_CAPTURE.call(stream, Constants.ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
          var failures = new FailureCollector();
          long[] model = new long[1];
          failures.attempt(body);
          failures.attempt(() -> model[0] = Acl.END_CAPTURE.ask(stream));
          try {
            failures.throwIfAny();
          } catch (RuntimeException failure) {
            if (model[0] != 0) {
              var _ = Acl.DESTROY_MODEL.attempt(model[0]);
            }
            throw failure;
          }
          return model[0];
        });
  }

  /** A model takes one callback for each function, and ACL skips them as the process exits. */
  @Override
  public boolean whenDestroyed(long graph, long function, long argument) {
    return Acl.WHEN_DESTROYED.exists()
        && Acl.WHEN_DESTROYED.attempt(graph, function, argument) == 0;
  }

  @Override
  public void replay(long graph, long stream) {
    Acl.EXECUTE.call(graph, stream);
  }

  @Override
  public void destroy(long graph) {
    Acl.DESTROY_MODEL.call(graph);
  }
}
