package dev.weir.trace.process;

import java.util.List;
import java.util.Map;

/** Learns a process's rank from whichever launcher started it. */
public final class Rank {
  // Innermost launcher first: torchrun under srun sets RANK afresh and leaves SLURM_PROCID alone.
  private static final List<String> VARIABLES =
      List.of(
          "RANK",
          "OMPI_COMM_WORLD_RANK",
          "PMI_RANK",
          "RANK_ID",
          "DTENSOR_CLIENT_ID",
          "SLURM_PROCID");

  private Rank() {}

  /** The first launcher's variable that holds a rank, or 0 where none does. */
  public static int of(Map<String, String> environment) {
    for (String variable : VARIABLES) {
      String value = environment.get(variable);
      if (value != null && value.matches("[0-9]{1,9}")) {
        return Integer.parseInt(value);
      }
    }
    return 0;
  }
}
