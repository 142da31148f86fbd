package dev.weir.base.rank;

import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.UUID;

/** What the ranks of one launch have in common, on every machine, and another launch has not. */
public final class JobId {
  /** That of ranks whose launcher gives nothing to know them by. */
  public static final String UNKNOWN = "unknown";

  private static final String OWN = "WEIR_JOB_ID";

  private static final String STEP = "SLURM_STEP_ID";

  /** Innermost launcher first; the first variable of each must be there. */
  private static final List<List<String>> SIGNS =
      List.of(
          List.of(OWN),
          List.of(
              "TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RESTART_COUNT"),
          List.of(
              "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "OMPI_MCA_orte_precondition_transports"),
          List.of(STEP, "SLURM_JOB_ID"));

  private JobId() {}

  /** A short word. */
  public static String of(Map<String, String> environment) {
    Optional<String> sign =
        SIGNS.stream()
            .filter(names -> environment.containsKey(names.getFirst()))
            // Slurm's batch script has a negative step, which all that it launches would share.
            .filter(
                names ->
                    !names.contains(STEP) || !environment.getOrDefault(STEP, "").startsWith("-"))
            .findFirst()
            .map(names -> valuesOf(names, environment))
            .or(() -> environment.containsKey("PMI_RANK") ? hydrasPort() : Optional.empty());
    return sign.map(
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

  /** MPICH tells its job only to the proxy that starts the ranks on each machine. */
  private static Optional<String> hydrasPort() {
    for (var above = ProcessHandle.current().parent();
        above.isPresent();
        above = above.get().parent()) {
      ProcessHandle.Info info = above.get().info();
      List<String> words = List.of(info.arguments().orElse(new String[0]));
      int at = words.indexOf("--control-port");
      if (info.command().orElse("").endsWith("hydra_pmi_proxy")
          && at >= 0
          && at + 1 < words.size()) {
        return Optional.of(words.get(at + 1));
      }
    }
    return Optional.empty();
  }
}
