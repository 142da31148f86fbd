package dev.weir.trace.process;

import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Learns a process's rank, and how many there are, from whichever launcher started it. */
public final class Rank {
  private record Launcher(String rank, String count) {}

  // Innermost launcher first: torchrun under srun sets RANK afresh and leaves SLURM_PROCID alone.
  private static final List<Launcher> LAUNCHERS =
      List.of(
          new Launcher("RANK", "WORLD_SIZE"),
          new Launcher("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
          new Launcher("PMI_RANK", "PMI_SIZE"),
          new Launcher("RANK_ID", "RANK_SIZE"),
          new Launcher("DTENSOR_CLIENT_ID", "DTENSOR_NUM_CLIENTS"),
          new Launcher("SLURM_PROCID", "SLURM_NTASKS"));

  private Rank() {}

  /** The first launcher's variable that holds a rank, or 0 where none does. */
  public static int of(Map<String, String> environment) {
    return launcher(environment).flatMap(found -> number(environment, found.rank)).orElse(0);
  }

  /** How many ranks that launcher says there are, and at least enough to hold this one. */
  public static int count(Map<String, String> environment) {
    int said = launcher(environment).flatMap(found -> number(environment, found.count)).orElse(1);
    return Math.max(said, of(environment) + 1);
  }

  private static Optional<Launcher> launcher(Map<String, String> environment) {
    return LAUNCHERS.stream()
        .filter(each -> number(environment, each.rank).isPresent())
        .findFirst();
  }

  private static Optional<Integer> number(Map<String, String> environment, String variable) {
    String value = environment.getOrDefault(variable, "");
    return value.matches("[0-9]{1,9}") ? Optional.of(Integer.parseInt(value)) : Optional.empty();
  }
}
