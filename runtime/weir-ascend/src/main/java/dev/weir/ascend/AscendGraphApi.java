package dev.weir.ascend;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.api.GraphApi;

/** ACL's graphs, which it calls models or {@code aclmdlRI}. */
record AscendGraphApi(CaptureLock captureLock) implements GraphApi {
  @Override
  public boolean isSupported() {
    return Acl.BEGIN_CAPTURE.exists();
  }

  @Override
  public long capture(long stream, Runnable body) {
    return captureLock.capture(
        () -> {
          // The other modes would reject other threads' plain copies meanwhile.
          Acl.BEGIN_CAPTURE.call(stream, AclConstants.ACL_MODEL_RI_CAPTURE_MODE_RELAXED);
          var failures = new FailureCollector();
          long[] model = new long[1];
          failures.attempt(body);
          failures.attempt(() -> model[0] = Acl.END_CAPTURE.callOutLast(stream));
          try {
            failures.throwIfAny();
          } catch (RuntimeException failure) {
            if (model[0] != 0) {
              var _ = Acl.DESTROY_MODEL.tryCall(model[0]);
            }
            throw failure;
          }
          return model[0];
        });
  }

  /** A model takes one callback for each function, and ACL skips them as the process exits. */
  @Override
  public boolean setDestroyCallback(long graph, long function, long argument) {
    return Acl.SET_DESTROY_CALLBACK.exists()
        && Acl.SET_DESTROY_CALLBACK.tryCall(graph, function, argument) == 0;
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
