package dev.weir.runtime.caller;

import dev.weir.runtime.Use;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Marks user code that the runtime is running, and from which the runtime must not be called: a
 * callback that synchronised its own stream would wait for itself.
 *
 * @param what the code, in a few words
 * @param declared the memory that it may touch, if it runs in a stream's order; null if it runs in
 *     the host's, and may touch any
 * @param afterAccess hears of each access to declared memory, once it is over
 */
public record Enclosure(String what, @Nullable List<Use> declared, Consumer<Use> afterAccess) {

  /** A kernel's body, which reaches memory only through its arguments. */
  public static final Enclosure KERNEL = new Enclosure("a kernel", List.of());

  /** The action that is handed a host buffer's view. */
  public static final Enclosure HOST_VIEW = new Enclosure("a host buffer's read or write", null);

  private static final ScopedValue<Enclosure> CURRENT = ScopedValue.newInstance();

  /** One that need not hear of accesses. */
  public Enclosure(String what, @Nullable List<Use> declared) {
    this(what, declared, _ -> {});
  }

  /** What the current thread is inside. */
  public static @Nullable Enclosure current() {
    return CURRENT.isBound() ? CURRENT.get() : null;
  }

  /** Runs code inside this. */
  public void run(Runnable code) {
    ScopedValue.where(CURRENT, this).run(code);
  }
}
