package dev.weir.diff.set;

import java.util.Map;

/** The set-up of each dumped step of a run. */
public record RunSetup(Map<Key, StepSetup> steps) {
  /**
   * One step of one process.
   *
   * @param prefix what the names of the process's tensors start with; empty for a rank's first
   */
  public record Key(int step, int rank, String prefix) {}

  /** Copies the map. */
  public RunSetup {
    steps = Map.copyOf(steps);
  }

  /** The set-up of a step of a rank's first process, or {@link StepSetup#UNKNOWN}. */
  public StepSetup of(int step, int rank) {
    return steps.getOrDefault(new Key(step, rank, ""), StepSetup.UNKNOWN);
  }

  /**
   * The set-up under which a tensor was dumped, or {@link StepSetup#UNKNOWN}. A tensor that was
   * gathered from several ranks has that of rank 0.
   */
  public StepSetup of(TensorEntry entry) {
    Integer step = entry.position().step();
    Integer rank = entry.position().rank();
    if (step == null || steps.isEmpty()) {
      return StepSetup.UNKNOWN;
    }
    var key = new Key(step, rank == null ? 0 : rank, entry.processPrefix());
    return steps.getOrDefault(key, StepSetup.UNKNOWN);
  }
}
