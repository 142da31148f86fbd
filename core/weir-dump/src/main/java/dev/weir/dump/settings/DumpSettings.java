package dev.weir.dump.settings;

import dev.weir.base.rank.LauncherEnvironment;
import java.util.List;
import java.util.Map;

/**
 * What a dump saves; see {@code DumpOptions}. {@code weir run} passes the settings to a program in
 * environment variables.
 *
 * @param operators whether each operator's results are saved. The operators of Weir's runtime are
 *     its kernels
 */
public record DumpSettings(
    StepSelection steps,
    NameFilter filter,
    boolean kernels,
    boolean operators,
    boolean statistics,
    long limit,
    int rank,
    int ranks) {
  /** The default limit on the bytes that a process stores. */
  public static final long DEFAULT_LIMIT = 16L << 30;

  /** Saves nothing. */
  public static final DumpSettings OFF =
      new DumpSettings(
          StepSelection.NONE, NameFilter.ALL, false, false, false, DEFAULT_LIMIT, 0, 1);

  private static final String STEPS = "WEIR_DUMP";

  /** Rejects a negative limit, and a rank that is out of range. */
  public DumpSettings {
    if (limit < 0) {
      throw new IllegalArgumentException("a dump's limit cannot be " + limit + " bytes");
    }
    if (rank < 0 || rank >= ranks) {
      throw new IllegalArgumentException(
          "there is no rank " + rank + " among " + ranks + ", counted from 0");
    }
  }

  /** Parses the variables that {@link #addTo} sets, and the launcher's rank variables. */
  public static DumpSettings from(Map<String, String> environment) {
    String steps = environment.getOrDefault(STEPS, "");
    if (steps.isEmpty()) {
      return OFF.asRank(
          LauncherEnvironment.rank(environment), LauncherEnvironment.rankCount(environment));
    }
    return new DumpSettings(
        StepSelection.parse(steps, 1),
        new NameFilter(
            environment.getOrDefault(STEPS + "_ONLY", "").lines().toList(),
            environment.getOrDefault(STEPS + "_EXCLUDE", "").lines().toList()),
        "1".equals(environment.get(STEPS + "_KERNELS")),
        "1".equals(environment.get(STEPS + "_OPERATORS")),
        "1".equals(environment.get(STEPS + "_STATISTICS")),
        Long.parseLong(environment.getOrDefault(STEPS + "_LIMIT", "" + DEFAULT_LIMIT)),
        LauncherEnvironment.rank(environment),
        LauncherEnvironment.rankCount(environment));
  }

  /** Whether any step is selected. */
  public boolean isEnabled() {
    return !steps.toString().isEmpty();
  }

  /** A copy for another rank. */
  public DumpSettings asRank(int newRank, int newRanks) {
    return new DumpSettings(
        steps, filter, kernels, operators, statistics, limit, newRank, newRanks);
  }

  /**
   * Replaces any inherited dump variables in a program's environment with these settings. The rank
   * is not included.
   */
  public void addTo(Map<String, String> environment) {
    environment.keySet().removeIf(name -> name.equals(STEPS) || name.startsWith(STEPS + "_"));
    if (isEnabled()) {
      environment.put(STEPS, steps.toString());
      environment.put(STEPS + "_ONLY", lines(filter.only()));
      environment.put(STEPS + "_EXCLUDE", lines(filter.excluded()));
      environment.put(STEPS + "_KERNELS", kernels ? "1" : "0");
      environment.put(STEPS + "_OPERATORS", operators ? "1" : "0");
      environment.put(STEPS + "_STATISTICS", statistics ? "1" : "0");
      environment.put(STEPS + "_LIMIT", Long.toString(limit));
    }
  }

  private static String lines(List<String> patterns) {
    return String.join("\n", patterns);
  }
}
