package dev.weir.diff.set;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * How one process shared a step's work with other ranks; see {@code
 * docs/reference/formats/dump.md}.
 *
 * @param tensor for each dimension along which parameters are spread and batches are not, its ranks
 * @param earlierUpdates for each parameter of an optimizer that stepped, how often that optimizer
 *     had stepped before. Ranks agree on it even if they number their steps differently
 * @param earlierPasses the number of earlier backward passes, for a program with no optimizer
 */
public record Parallelism(
    List<DataGroup> data,
    List<List<Integer>> tensor,
    List<Stage> stages,
    Map<String, Long> earlierUpdates,
    @Nullable Long earlierPasses) {
  /** That of a program on one device. */
  public static final Parallelism NONE = new Parallelism(List.of(), List.of(), List.of());

  /**
   * The ranks that train one model on different batches.
   *
   * @param kind {@code ddp}, {@code fsdp} or {@code fsdp1}
   * @param module the path of the model
   * @param ranks in the order of their batches
   */
  public record DataGroup(String kind, String module, List<Integer> ranks, WrapperUse use) {
    /** Creates a group whose use is not described. */
    public DataGroup(String kind, String module, List<Integer> ranks) {
      this(kind, module, ranks, new WrapperUse(null, null, false, false));
    }
  }

  /**
   * How the program used DistributedDataParallel.
   *
   * @param forward the step's last pass through it: {@code synchronized}, {@code no_sync} or {@code
   *     none}
   * @param hook the name of its communication hook
   * @param joined whether it has run under {@code join}, so that ranks may take fewer steps
   * @param localSgd whether replicas are meant to differ until they are averaged
   */
  public record WrapperUse(
      @Nullable String forward, @Nullable String hook, boolean joined, boolean localSgd) {}

  /**
   * A stage of a pipeline that the process runs.
   *
   * @param module the path of its root, among the process's own names
   * @param ranks the rank of each of the pipeline's stages
   * @param microbatches 0 if that is not known
   */
  public record Stage(String module, int index, int count, List<Integer> ranks, int microbatches) {}

  /** Creates a description that does not count earlier steps. */
  public Parallelism(List<DataGroup> data, List<List<Integer>> tensor, List<Stage> stages) {
    this(data, tensor, stages, Map.of(), null);
  }
}
