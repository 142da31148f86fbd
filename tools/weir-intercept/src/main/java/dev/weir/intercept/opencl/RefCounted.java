package dev.weir.intercept.opencl;

import dev.weir.trace.Origin;
import org.jspecify.annotations.Nullable;

/**
 * An OpenCL object. It ends when the program has released it and nothing else holds it: a command
 * that is not yet in the trace, a callback that is still to run, or an object made from it. Until
 * then the program may still come by its handle, and use it.
 */
abstract class RefCounted {
  private long references;
  private long holds;
  private boolean ended;
  private boolean uncounted;
  private Origin released = Origin.NONE;
  private @Nullable Runnable whenEnded;

  /** Gives the program its first reference. */
  final void handOut(Runnable whenEnded) {
    references = 1;
    this.whenEnded = whenEnded;
  }

  final void stopCounting() {
    uncounted = true;
  }

  final void retain() {
    references++;
  }

  final void release(Origin origin) {
    if (uncounted) {
      return;
    }
    if (references == 0) {
      endNow();
      releasedAgain(origin);
      return;
    }
    references--;
    released = ended ? released : origin;
    settle();
  }

  final void hold() {
    holds++;
  }

  final void drop() {
    holds--;
    settle();
  }

  final boolean isEnded() {
    return ended;
  }

  final boolean isReleased() {
    return references == 0 || uncounted;
  }

  /** Ends it, whatever holds it. */
  final void endNow() {
    if (!ended) {
      ended = true;
      end(released);
      if (whenEnded != null) {
        whenEnded.run();
      }
    }
  }

  /** Takes the site of the last release. */
  void end(Origin origin) {}

  /** The program has released a reference that it did not have. */
  void releasedAgain(Origin origin) {}

  private void settle() {
    if (references == 0 && holds == 0) {
      endNow();
    }
  }
}
