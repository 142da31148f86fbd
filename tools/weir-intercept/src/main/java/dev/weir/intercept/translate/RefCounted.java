package dev.weir.intercept.translate;

import dev.weir.trace.Origin;
import org.jspecify.annotations.Nullable;

/**
 * A reference-counted object of an API's. It is destroyed when the program has released it and no
 * internal reference is left. Those belong to a command that is not yet emitted, a callback that is
 * still to run, or an object created from it. Until then the program may still obtain its handle,
 * and use it.
 */
public abstract class RefCounted {
  private long references;

  /** How many of the references a binding holds, and will release itself. */
  private long bindingReferences;

  private long internalReferences;
  private boolean destroyed;
  private boolean uncounted;
  private Origin lastRelease = Origin.NONE;
  private @Nullable Runnable whenDestroyed;

  /** Gives the program its first reference. */
  public final void handOut(Runnable whenDestroyed) {
    references = 1;
    this.whenDestroyed = whenDestroyed;
  }

  /** Ignores the program's releases, since it is not known how many references it has. */
  public final void stopCounting() {
    uncounted = true;
  }

  /** The program takes a reference. */
  public final void retain() {
    references++;
  }

  /** The program releases a reference. */
  public final void release(Origin origin) {
    if (uncounted) {
      return;
    }
    if (references == 0) {
      destroy();
      onExtraRelease(origin);
      return;
    }
    references--;
    lastRelease = destroyed ? lastRelease : origin;
    destroyIfUnreferenced();
  }

  /** One of the references is a binding's, which is no leak even if the process exits first. */
  public final void markBindingReference() {
    bindingReferences++;
  }

  /** The binding releases its reference. Findings still name the program's own last release. */
  public final void releaseBindingReference() {
    bindingReferences = Math.max(0, bindingReferences - 1);
    release(lastRelease);
  }

  /** Keeps it alive on behalf of the translator. */
  public final void retainInternal() {
    internalReferences++;
  }

  /** Undoes {@link #retainInternal}. */
  public final void releaseInternal() {
    internalReferences--;
    destroyIfUnreferenced();
  }

  public final boolean isDestroyed() {
    return destroyed;
  }

  /** Whether the program has no reference that it could leak. */
  public final boolean isReleased() {
    return references <= bindingReferences || uncounted;
  }

  /** Destroys it, whatever references are left. */
  public final void destroy() {
    if (!destroyed) {
      destroyed = true;
      onDestroy(lastRelease);
      if (whenDestroyed != null) {
        whenDestroyed.run();
      }
    }
  }

  /** Called once, with the call site of the last release. */
  protected void onDestroy(Origin origin) {}

  /** Called when the program releases a reference that it does not have. */
  protected void onExtraRelease(Origin origin) {}

  private void destroyIfUnreferenced() {
    if (references == 0 && internalReferences == 0) {
      destroy();
    }
  }
}
