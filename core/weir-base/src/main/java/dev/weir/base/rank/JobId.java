package dev.weir.base.rank;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.UUID;

/**
 * Derives an id that all the ranks of one job share, on every machine, and that another job does
 * not.
 */
public final class JobId {
  /** The id of a job whose launcher provides nothing that identifies it. */
  public static final String UNKNOWN = "unknown";

  private static final String OVERRIDE = "WEIR_JOB_ID";

  private static final String SLURM_STEP = "SLURM_STEP_ID";

  /**
   * For each launcher, innermost first, the variables that identify a job. The first of them must
   * be set.
   */
  private static final List<List<String>> IDENTIFYING_VARIABLES =
      List.of(
          List.of(OVERRIDE),
          List.of(
              "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"),
          List.of(
              "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"),
          List.of(SLURM_STEP, "SLURM_JOB_ID"));

  private JobId() {}

  /** The job's id: twelve hexadecimal digits, or {@link #UNKNOWN}. */
  public static String of(Map<String, String> environment) {
    Optional<String> identity =
        IDENTIFYING_VARIABLES.stream()
            .filter(names -> environment.containsKey(names.getFirst()))
            // Slurm's batch script has a negative step, which all that it launches would share.
            .filter(
                names ->
                    !names.contains(SLURM_STEP)
                        || !environment.getOrDefault(SLURM_STEP, "").startsWith("-"))
            .findFirst()
            .map(names -> valuesOf(names, environment))
            .or(() -> environment.containsKey("PMI_RANK") ? hydraControlPort() : Optional.empty());
    return identity
        .map(
            text ->
                UUID.nameUUIDFromBytes(text.getBytes(StandardCharsets.UTF_8))
                    .toString()
                    .substring(24))
        .orElse(UNKNOWN);
  }

  private static String valuesOf(List<String> names, Map<String, String> environment) {
    var text = new StringJoiner("\n");
    names.forEach(name -> text.add(environment.getOrDefault(name, "")));
    return text.toString();
  }

  /**
   * MPICH identifies a job only to the proxy that starts its ranks on each machine, by this port.
   */
  private static Optional<String> hydraControlPort() {
    for (var ancestor = ProcessHandle.current().parent();
        ancestor.isPresent();
        ancestor = ancestor.get().parent()) {
      ProcessHandle.Info info = ancestor.get().info();
      List<String> arguments = List.of(info.arguments().orElse(new String[0]));
      int at = arguments.indexOf("--control-port");
      if (info.command().orElse("").endsWith("hydra_pmi_proxy")
          && at >= 0
          && at + 1 < arguments.size()) {
        return Optional.of(arguments.get(at + 1));
      }
    }
    return Optional.empty();
  }
}
