package dev.weir.runtime.guard;

import java.lang.System.Logger.Level;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;

/**
 * Runs an action after a handle has been garbage collected. A watch must not refer to its handle.
 *
 * <p>A watch fires only while it is itself reachable, so dropping it cancels it. Unlike a {@link
 * java.lang.ref.Cleaner}, it therefore takes no lock and joins no list.
 */
public abstract class ReachabilityWatch extends PhantomReference<Object> {
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

  static {
    Thread reaper =
        Thread.ofPlatform()
            .daemon()
            .name("Weir reaper")
            .inheritInheritableThreadLocals(false)
            .unstarted(ReachabilityWatch::processCollected);
    reaper.setContextClassLoader(null);
    reaper.start();
  }

  /** Watches a handle. */
  protected ReachabilityWatch(Object handle) {
    super(handle, COLLECTED);
  }

  /** Runs on the process's one reaper thread. */
  protected abstract void collected();

  private static void processCollected() {
    while (true) {
      try {
        ((ReachabilityWatch) COLLECTED.remove()).collected();
      } catch (InterruptedException _) {
        // Only the end of the JVM stops this thread.
      } catch (RuntimeException | Error failure) {
        System.getLogger("dev.weir.runtime")
            .log(Level.WARNING, "releasing a collected resource failed", failure);
      }
    }
  }
}
