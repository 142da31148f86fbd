package dev.weir.run.shake;

import dev.weir.sanitizer.Finding;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What came of a shake.
 *
 * @param inOrder the first run in program order
 * @param schedules how many others were tried
 * @param executions how often the program was run in all
 * @param proof null unless it is unstable
 * @param stopped the run that kept it from a verdict, by timing out or being interrupted
 * @param reversed the races that some schedule turned round
 * @param warnings why a stable verdict says less than it seems to
 * @param setAside what was not compared
 */
public record ShakeResult(
    Trial inOrder,
    int schedules,
    int executions,
    @Nullable Proof proof,
    @Nullable Trial stopped,
    List<Finding> reversed,
    List<String> warnings,
    List<String> setAside) {
  /**
   * A schedule that the program's waits allow, and that changes its result.
   *
   * @param behind the races that could explain it, the likeliest first
   * @param replays whether its seed changed the same thing each time
   */
  public record Proof(Trial trial, Change change, List<Finding> behind, boolean replays) {}
}
