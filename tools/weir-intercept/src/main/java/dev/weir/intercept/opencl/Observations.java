package dev.weir.intercept.opencl;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** What a run's processes did that no trace shows, and that earns a note. Safe for many threads. */
public final class Observations {
  private volatile @Nullable String hostMemoryCommand;
  private volatile @Nullable String whyWritesAreIncomplete;

  /** A command that still used memory of the host's after its call had returned, if any did. */
  public Optional<String> hostMemoryCommand() {
    return Optional.ofNullable(hostMemoryCommand);
  }

  /** Why a blocking write was not taken as complete at its return, if one was not. */
  public Optional<String> whyWritesAreIncomplete() {
    return Optional.ofNullable(whyWritesAreIncomplete);
  }

  void seeHostMemoryCommand(String name) {
    if (hostMemoryCommand == null) {
      hostMemoryCommand = name;
    }
  }

  void seeIncompleteWrite(String why) {
    whyWritesAreIncomplete = why;
  }
}
