package dev.weir.trace.process;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/** Learns a process's rank, and how many there are, from whichever launcher started it. */
public final class Rank {
  /** A launcher's variables. */
  private record Launcher(String rank, String count, String local) {}

  private static final String SLURM = "SLURM_PROCID";
  private static final String DTENSOR_JOBS = "DTENSOR_JOBS";

  // Innermost launcher first: torchrun under srun sets RANK afresh and leaves SLURM_PROCID alone.
  private static final List<Launcher> LAUNCHERS =
      List.of(
          new Launcher("RANK", "WORLD_SIZE", "LOCAL_RANK"),
          new Launcher(
              "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
          new Launcher("PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID"),
          new Launcher("RANK_ID", "RANK_SIZE", "LOCAL_RANK"),
          new Launcher("DTENSOR_CLIENT_ID", DTENSOR_JOBS, "LOCAL_RANK"),
          new Launcher(SLURM, "SLURM_NTASKS", "SLURM_LOCALID"));

  private Rank() {}

  /** Every variable that this class reads, for a hook that must pass on another process's. */
  public static List<String> variables() {
    return Stream.concat(
            LAUNCHERS.stream().flatMap(each -> Stream.of(each.rank, each.count, each.local)),
            Stream.of("SLURM_JOB_ID", "SLURM_JOB_NODELIST", "SLURM_STEP_ID"))
        .distinct()
        .toList();
  }

  /** The rank, if a launcher gave one. */
  public static Optional<Integer> stated(Map<String, String> environment) {
    return launcher(environment).flatMap(found -> number(environment, found.rank));
  }

  /** The first launcher's variable that holds a rank, or 0 where none does. */
  public static int of(Map<String, String> environment) {
    return stated(environment).orElse(0);
  }

  /** How many ranks that launcher says there are, and at least enough to hold this one. */
  public static int count(Map<String, String> environment) {
    return Math.max(statedCount(environment).orElse(1), of(environment) + 1);
  }

  /** How many it says, if it says; 1 with no launcher. */
  public static OptionalInt statedCount(Map<String, String> environment) {
    Optional<Launcher> launcher = launcher(environment);
    if (launcher.isEmpty()) {
      return OptionalInt.of(1);
    }
    String value = environment.getOrDefault(launcher.get().count, "");
    if (launcher.get().count.equals(DTENSOR_JOBS) && !value.isBlank()) {
      return OptionalInt.of(value.split(",", -1).length);
    }
    return number(environment, launcher.get().count)
        .map(OptionalInt::of)
        .orElse(OptionalInt.empty());
  }

  /** Its place among the ranks on its machine, or its rank where the launcher does not say. */
  public static int local(Map<String, String> environment) {
    return launcher(environment)
        .flatMap(found -> number(environment, found.local))
        .orElse(of(environment));
  }

  /** Slurm also gives a rank to the batch script itself, which is no rank of anything. */
  private static Optional<Launcher> launcher(Map<String, String> environment) {
    boolean script =
        environment.containsKey("SLURM_JOB_ID")
            && environment.containsKey("SLURM_JOB_NODELIST")
            && !environment.containsKey("SLURM_STEP_ID");
    return LAUNCHERS.stream()
        .filter(
            each ->
                number(environment, each.rank).isPresent() && !(script && each.rank.equals(SLURM)))
        .findFirst();
  }

  private static Optional<Integer> number(Map<String, String> environment, String variable) {
    String value = environment.getOrDefault(variable, "");
    return value.matches("[0-9]{1,9}") ? Optional.of(Integer.parseInt(value)) : Optional.empty();
  }
}
