package dev.weir.results.shake;

import dev.weir.sanitizer.Finding;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The verdict of {@code weir shake}, and its evidence.
 *
 * @param programOrder the first run, in which commands ran in the order in which they were enqueued
 * @param ranks how many ranks each run had
 * @param schedules how many other schedules were tried
 * @param executions how often the program was run in all
 * @param counterexample null unless the program is unstable
 * @param stopped the run that prevented a verdict, by timing out or being interrupted
 * @param reversed the races that some schedule reversed
 * @param warnings why a stable verdict means less than it seems to
 * @param setAside what was not compared
 */
public record ShakeResult(
    ShakenRun programOrder,
    int ranks,
    int schedules,
    int executions,
    @Nullable Counterexample counterexample,
    @Nullable ShakenRun stopped,
    List<Finding> reversed,
    List<String> warnings,
    List<String> setAside) {
  /**
   * A schedule that the program's synchronization allows, and that changes its result.
   *
   * @param suspects the races that could explain the change, the likeliest first
   * @param reproducible whether its seed changed the same thing every time that it was tried
   */
  public record Counterexample(
      ShakenRun run, ResultChange change, List<Finding> suspects, boolean reproducible) {}
}
