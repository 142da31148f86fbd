package dev.weir.runtime.guard;

import org.jspecify.annotations.Nullable;

/**
 * Marks user code that the runtime is running, such as a kernel or a callback. The runtime must not
 * be called from it: a callback that synchronized its own stream would wait for itself.
 */
public class UserCodeScope {
  /** A CPU kernel's body, which reaches memory only through its arguments. */
  public static final UserCodeScope KERNEL = new UserCodeScope("a kernel", true);

  /** The action that receives a view of a host buffer. */
  public static final UserCodeScope HOST_VIEW =
      new UserCodeScope("a host buffer's read or write", false);

  /** Every call reads this, and reading an unbound {@link ScopedValue} is slow. */
  private static final ThreadLocal<@Nullable UserCodeScope> CURRENT = new ThreadLocal<>();

  private final String description;
  private final boolean isCommand;

  protected UserCodeScope(String description, boolean isCommand) {
    this.description = description;
    this.isCommand = isCommand;
  }

  /** The scope that the current thread is in. */
  public static @Nullable UserCodeScope current() {
    return CURRENT.get();
  }

  /** What messages call the code. */
  public final String description() {
    return description;
  }

  /**
   * Whether the code runs as a command of a stream, and so may access only the memory that it
   * declares. Other code runs in the host's program order, and may access any.
   */
  public final boolean isCommand() {
    return isCommand;
  }

  /** Runs code in this scope. */
  public final void run(Runnable code) {
    UserCodeScope outer = CURRENT.get();
    CURRENT.set(this);
    try {
      code.run();
    } finally {
      CURRENT.set(outer);
    }
  }
}
