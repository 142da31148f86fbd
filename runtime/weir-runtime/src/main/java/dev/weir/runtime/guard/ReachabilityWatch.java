package dev.weir.runtime.guard;

import java.lang.System.Logger.Level;
import java.lang.ref.PhantomReference;
import java.lang.ref.ReferenceQueue;

/**
 * Acts once the program can no longer reach a handle. It does so only while it is itself reachable,
 * so dropping it is all that closing the handle takes: unlike a {@link java.lang.ref.Cleaner}, it
 * takes no lock and joins no list. It must not refer to the handle.
 */
public abstract class ReachabilityWatch extends PhantomReference<Object> {
  private static final ReferenceQueue<Object> COLLECTED = new ReferenceQueue<>();

  static {
    Thread reaper =
        Thread.ofPlatform()
            .daemon()
            .name("Weir reaper")
            .inheritInheritableThreadLocals(false)
            .unstarted(ReachabilityWatch::reap);
    reaper.setContextClassLoader(null);
    reaper.start();
  }

  /** Watches a handle. */
  protected ReachabilityWatch(Object handle) {
    super(handle, COLLECTED);
  }

  /** Runs on the process's one reaper thread. */
  protected abstract void collected();

  private static void reap() {
    while (true) {
      try {
        ((ReachabilityWatch) COLLECTED.remove()).collected();
      } catch (InterruptedException _) {
        // Nobody but the JVM's end may stop it.
      } catch (RuntimeException | Error failure) {
        System.getLogger("dev.weir.runtime")
            .log(Level.WARNING, "releasing a collected resource failed", failure);
      }
    }
  }
}
