package dev.weir.runtime.caller;

import dev.weir.runtime.Use;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Predicate;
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

  /** Every call asks, and an unbound scoped value is slow to say so. */
  private static final ThreadLocal<@Nullable Enclosure> CURRENT = new ThreadLocal<>();

  /** One that need not hear of accesses. */
  public Enclosure(String what, @Nullable List<Use> declared) {
    this(what, declared, _ -> {});
  }

  /** What the current thread is inside. */
  public static @Nullable Enclosure current() {
    return CURRENT.get();
  }

  /** Whether the current thread is inside code that declares such a use. */
  public static boolean declares(Predicate<Use> wanted) {
    Enclosure inside = current();
    return inside != null && inside.declared != null && inside.declared.stream().anyMatch(wanted);
  }

  /** Runs code inside this. */
  public void run(Runnable code) {
    Enclosure outer = CURRENT.get();
    CURRENT.set(this);
    try {
      code.run();
    } finally {
      CURRENT.set(outer);
    }
  }
}
