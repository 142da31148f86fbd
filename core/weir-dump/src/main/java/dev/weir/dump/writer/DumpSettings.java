package dev.weir.dump.writer;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.dump.format.NameFilter;
import dev.weir.dump.format.StepSelection;
import java.util.List;
import java.util.Map;

/**
 * What a dump keeps; see {@link dev.weir.dump.DumpOptions}. {@code weir run} hands it to a program
 * in the environment.
 */
public record DumpSettings(
    StepSelection steps,
    NameFilter filter,
    boolean kernels,
    boolean statistics,
    long limit,
    int rank,
    int ranks) {
  /** The bytes that a process may store. */
  public static final long DEFAULT_LIMIT = 16L << 30;

  /** Keeps nothing. */
  public static final DumpSettings OFF =
      new DumpSettings(StepSelection.NONE, NameFilter.ALL, false, false, DEFAULT_LIMIT, 0, 1);

  private static final String STEPS = "WEIR_DUMP";

  /** Refuses what cannot be. */
  public DumpSettings {
    if (limit < 0) {
      throw new IllegalArgumentException("a dump's limit cannot be " + limit + " bytes");
    }
    if (rank < 0 || rank >= ranks) {
      throw new IllegalArgumentException(
          "there is no rank " + rank + " among " + ranks + ", counted from 0");
    }
  }

  static DumpSettings from(Map<String, String> environment) {
    String steps = environment.getOrDefault(STEPS, "");
    if (steps.isEmpty()) {
      return OFF.asRank(
          LauncherEnvironment.of(environment), LauncherEnvironment.count(environment));
    }
    return new DumpSettings(
        StepSelection.parse(steps, 1),
        new NameFilter(
            environment.getOrDefault(STEPS + "_ONLY", "").lines().toList(),
            environment.getOrDefault(STEPS + "_EXCLUDE", "").lines().toList()),
        "1".equals(environment.get(STEPS + "_KERNELS")),
        "1".equals(environment.get(STEPS + "_STATISTICS")),
        Long.parseLong(environment.getOrDefault(STEPS + "_LIMIT", "" + DEFAULT_LIMIT)),
        LauncherEnvironment.of(environment),
        LauncherEnvironment.count(environment));
  }

  /** Whether it keeps anything. */
  public boolean isOn() {
    return !steps.toString().isEmpty();
  }

  /** The same for one of so many ranks. */
  public DumpSettings asRank(int newRank, int newRanks) {
    return new DumpSettings(steps, filter, kernels, statistics, limit, newRank, newRanks);
  }

  /** Sets a program's variables, but for those of its rank, and clears any that it inherits. */
  public void addTo(Map<String, String> environment) {
    environment.keySet().removeIf(name -> name.equals(STEPS) || name.startsWith(STEPS + "_"));
    if (isOn()) {
      environment.put(STEPS, steps.toString());
      environment.put(STEPS + "_ONLY", lines(filter.only()));
      environment.put(STEPS + "_EXCLUDE", lines(filter.excluded()));
      environment.put(STEPS + "_KERNELS", kernels ? "1" : "0");
      environment.put(STEPS + "_STATISTICS", statistics ? "1" : "0");
      environment.put(STEPS + "_LIMIT", Long.toString(limit));
    }
  }

  private static String lines(List<String> patterns) {
    return String.join("\n", patterns);
  }
}
