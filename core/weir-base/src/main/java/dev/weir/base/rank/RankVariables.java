package dev.weir.base.rank;

import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Sets the environment variables from which frameworks learn their rank and find each other. {@link
 * LauncherEnvironment} reads those that another launcher has set.
 *
 * @param address where rank 0 listens
 * @param masterPort the port on which it listens
 * @param rankPorts a port for each rank
 */
public record RankVariables(String address, int masterPort, List<Integer> rankPorts) {
  /** Adds the variables of one rank, and replaces any that an outer launcher has set. */
  public void addTo(Map<String, String> environment, int rank) {
    for (String name : List.of("RANK", "LOCAL_RANK", "RANK_ID", "CLOUD_TPU_TASK_ID")) {
      environment.put(name, Integer.toString(rank));
    }
    for (String name : List.of("WORLD_SIZE", "LOCAL_WORLD_SIZE", "RANK_SIZE")) {
      environment.put(name, Integer.toString(rankPorts.size()));
    }
    environment.put("MASTER_ADDR", address);
    environment.put("MASTER_PORT", Integer.toString(masterPort));
    environment.put(
        "WEIR_RANK_PORTS",
        rankPorts.stream().map(String::valueOf).collect(Collectors.joining(",")));
    // Under torchrun this makes PyTorch look for a store that only that launcher's ranks have.
    environment.remove("TORCHELASTIC_USE_AGENT_STORE");
    // Python would buffer its last lines on a pipe, and lose them when it is stopped.
    environment.putIfAbsent("PYTHONUNBUFFERED", "1");
  }
}
