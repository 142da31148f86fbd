package dev.weir.diff.explain;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.SetupDifference;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Names what differs between two runs and bears on a suspect tensor. */
public final class Causes {
  private Causes() {}

  /**
   * The causes, as sentences with no final stop. There are none if nothing is known to bear on it.
   *
   * @param module the path of the module whose code computed the suspect
   */
  public static List<String> of(
      Difference suspect,
      @Nullable String module,
      Phase phase,
      List<Difference> aligned,
      List<SetupDifference> setup)
      throws IOException {
    return setup.stream()
        .filter(each -> each.effect() == SetupDifference.Effect.RESULT)
        .filter(each -> phase == Phase.UPDATE || (module != null && module.equals(each.owner())))
        .map(
            each ->
                "`%s` differs: expected %s, actual %s"
                    .formatted(each.name(), each.expected(), each.actual()))
        .limit(1)
        .toList();
  }
}
