package dev.weir.base.rank;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * Reads a process's rank, and the number of ranks, from the environment of whichever launcher
 * started it: torchrun, mpirun, srun and others. The PyTorch hook has the same rule in Python, and
 * one table tests both.
 */
public final class LauncherEnvironment {
  /**
   * The names of the variables in which one launcher gives the rank, the count and the local rank.
   */
  private record VariableNames(String rank, String count, String local) {}

  private static final String SLURM = "SLURM_PROCID";
  private static final String SLURM_LOCAL = "SLURM_LOCALID";
  private static final String SLURM_JOB = "SLURM_JOB_ID";
  private static final String SLURM_NODES = "SLURM_JOB_NODELIST";
  private static final String SLURM_STEP = "SLURM_STEP_ID";
  private static final String SLURM_PTY = "SLURM_PTY_PORT";
  private static final String SLURM_TASK = "SLURM_TASK_PID";
  private static final String PMI = "PMI_RANK";
  private static final String HYDRA_LOCAL = "MPI_LOCALRANKID";
  private static final String DTENSOR_JOBS = "DTENSOR_JOBS";

  // Innermost launcher first: torchrun under srun sets RANK afresh and leaves SLURM_PROCID alone.
  private static final List<VariableNames> LAUNCHERS =
      List.of(
          new VariableNames("RANK", "WORLD_SIZE", "LOCAL_RANK"),
          new VariableNames(
              "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_RANK"),
          new VariableNames(PMI, "PMI_SIZE", HYDRA_LOCAL),
          new VariableNames("RANK_ID", "RANK_SIZE", "LOCAL_RANK"),
          new VariableNames("DTENSOR_CLIENT_ID", DTENSOR_JOBS, "LOCAL_RANK"),
          new VariableNames(SLURM, "SLURM_NTASKS", SLURM_LOCAL));

  private LauncherEnvironment() {}

  /** Every variable that this class reads, for a hook that must pass on another process's. */
  public static List<String> variables() {
    return Stream.concat(
            LAUNCHERS.stream().flatMap(each -> Stream.of(each.rank, each.count, each.local)),
            Stream.of(SLURM_JOB, SLURM_NODES, SLURM_STEP, SLURM_PTY, SLURM_TASK))
        .distinct()
        .toList();
  }

  /** The rank, if a launcher gave one. */
  public static Optional<Integer> statedRank(Map<String, String> environment) {
    return launcher(environment).flatMap(found -> number(environment, found.rank));
  }

  /** The rank, or 0 if no launcher gave one. */
  public static int rank(Map<String, String> environment) {
    return statedRank(environment).orElse(0);
  }

  /** The number of ranks that the launcher gave, raised if necessary to include this rank. */
  public static int rankCount(Map<String, String> environment) {
    return Math.max(statedRankCount(environment).orElse(1), rank(environment) + 1);
  }

  /** The number of ranks, if the launcher gave it. With no launcher it is 1. */
  public static OptionalInt statedRankCount(Map<String, String> environment) {
    Optional<VariableNames> launcher = launcher(environment);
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

  /** The process's index among the ranks on its machine, or its rank if no launcher gave that. */
  public static int localRank(Map<String, String> environment) {
    return launcher(environment)
        .flatMap(found -> number(environment, found.local).or(() -> localBySlurm(environment)))
        .orElse(rank(environment));
  }

  /** Slurm's PMI plugins, and scripts that copy its rank, give no local rank of their own. */
  private static Optional<Integer> localBySlurm(Map<String, String> environment) {
    int rank = rank(environment);
    boolean sameTask = number(environment, SLURM).orElse(rank) == rank;
    return sameTask && !isSpuriousRank(environment, SLURM)
        ? number(environment, SLURM_LOCAL)
        : Optional.empty();
  }

  private static Optional<VariableNames> launcher(Map<String, String> environment) {
    return LAUNCHERS.stream()
        .filter(
            each ->
                number(environment, each.rank).isPresent()
                    && !isSpuriousRank(environment, each.rank))
        .findFirst();
  }

  /**
   * Slurm also gives a rank to a batch script and to an interactive shell, which are not ranks of a
   * job.
   */
  private static boolean isSpuriousRank(Map<String, String> environment, String variable) {
    return switch (variable) {
      case SLURM -> isOutsideAStep(environment) || isSlurmShell(environment);
      case PMI ->
          !environment.containsKey(HYDRA_LOCAL)
              && number(environment, PMI).equals(Optional.of(0))
              && isSlurmShell(environment);
      default -> false;
    };
  }

  /**
   * Up to Slurm 25.11 a batch script has no step id. Later it has a negative one, as salloc's shell
   * does.
   */
  private static boolean isOutsideAStep(Map<String, String> environment) {
    return environment.containsKey(SLURM_STEP)
        ? number(environment, SLURM_STEP).isEmpty()
        : environment.containsKey(SLURM_JOB) && environment.containsKey(SLURM_NODES);
  }

  /**
   * Whether the task is the shell to which {@code srun --pty} gives its terminal. Steps that are
   * started from that shell inherit its port, so only their standard input distinguishes them from
   * it.
   */
  private static boolean isSlurmShell(Map<String, String> environment) {
    return environment.containsKey(SLURM_PTY)
        && number(environment, SLURM).equals(Optional.of(0))
        && number(environment, SLURM_TASK).map(LauncherEnvironment::readsATerminal).orElse(true);
  }

  private static boolean readsATerminal(int process) {
    try {
      Path input = Files.readSymbolicLink(Path.of("/proc/" + process + "/fd/0"));
      return input.toString().startsWith("/dev/pt");
    } catch (IOException _) {
      // The task is hidden, for example from a container. Assume a real job, since splitting one
      // would be the worse mistake.
      return false;
    }
  }

  private static Optional<Integer> number(Map<String, String> environment, String variable) {
    String value = environment.getOrDefault(variable, "");
    return value.matches("[0-9]{1,9}") ? Optional.of(Integer.parseInt(value)) : Optional.empty();
  }
}
