package dev.weir.runtime.command;

import dev.weir.runtime.guard.UserCodeScope;
import dev.weir.runtime.memory.BufferAccess;
import dev.weir.runtime.memory.BufferAllocation;
import java.util.List;
import java.util.function.Consumer;

/** The scope of a callback or a library call, with the accesses that it has declared. */
public final class CommandScope extends UserCodeScope {
  private final List<BufferAccess> declared;
  private final Consumer<BufferAccess> afterAccess;

  CommandScope(
      String description, List<BufferAccess> declared, Consumer<BufferAccess> afterAccess) {
    super(description, true);
    this.declared = declared;
    this.afterAccess = afterAccess;
  }

  /** Whether the command declares any access to the allocation. */
  public boolean declares(BufferAllocation allocation) {
    return declared.stream().anyMatch(each -> each.allocation() == allocation);
  }

  /** Whether one declared access covers this one. */
  public boolean permits(BufferAccess access) {
    return declared.stream()
        .anyMatch(
            each -> each.range().contains(access.range()) && (each.writes() || !access.writes()));
  }

  /** Call this when a permitted access has ended. */
  public void accessEnded(BufferAccess access) {
    afterAccess.accept(access);
  }
}
