package dev.weir.intercept.opencl.calls;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Facts about a run's transfers that no trace shows, and that the user gets a note on. Safe for
 * many threads.
 */
public final class TransferObservations {
  private volatile @Nullable String hostMemoryCommand;
  private volatile @Nullable String whyWritesAreIncomplete;

  /** A command that still used the host's memory after its call had returned, if any did. */
  public Optional<String> hostMemoryCommand() {
    return Optional.ofNullable(hostMemoryCommand);
  }

  /** Why a blocking write was not taken as complete at its return, if one was not. */
  public Optional<String> whyWritesAreIncomplete() {
    return Optional.ofNullable(whyWritesAreIncomplete);
  }

  void recordHostMemoryCommand(String name) {
    if (hostMemoryCommand == null) {
      hostMemoryCommand = name;
    }
  }

  void recordIncompleteWrite(String why) {
    whyWritesAreIncomplete = why;
  }
}
