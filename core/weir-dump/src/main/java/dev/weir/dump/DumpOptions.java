package dev.weir.dump;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.dump.settings.DumpSettings;
import dev.weir.dump.settings.NameFilter;
import dev.weir.dump.settings.StepSelection;
import java.util.List;

/**
 * What a {@link Dump} saves. Instances are immutable, and each method returns a modified copy.
 *
 * {@snippet :
 * DumpOptions.steps("1,10-12").kernels().exclude("*.scratch")
 * }
 */
public final class DumpOptions {
  final DumpSettings settings;

  private DumpOptions(DumpSettings settings) {
    this.settings = settings;
  }

  /**
   * Saves these steps, such as {@code 1,2} or {@code 10-12}. The rank is taken from the launcher's
   * environment variables.
   */
  public static DumpOptions steps(String steps) {
    return new DumpOptions(
        new DumpSettings(
            StepSelection.parse(steps, 1),
            NameFilter.ALL,
            false,
            false,
            false,
            DumpSettings.DEFAULT_LIMIT,
            LauncherEnvironment.rank(System.getenv()),
            LauncherEnvironment.rankCount(System.getenv())));
  }

  /** Also saves the outputs of every kernel, and any of its inputs that have not been saved yet. */
  public DumpOptions kernels() {
    return with(settings.filter(), true, settings.statistics(), settings.limit());
  }

  /** Saves each tensor's statistics and checksum in place of its elements. */
  public DumpOptions statistics() {
    return with(settings.filter(), settings.kernels(), true, settings.limit());
  }

  /** Saves only names that match one of these patterns, in which {@code *} matches any text. */
  public DumpOptions only(String... patterns) {
    return with(settings.filter().and(List.of(patterns), List.of()));
  }

  /** Skips names that match one of these patterns. */
  public DumpOptions exclude(String... patterns) {
    return with(settings.filter().and(List.of(), List.of(patterns)));
  }

  /** Stops before this process has stored more than this many bytes; 16 GiB by default. */
  public DumpOptions limit(long bytes) {
    return with(settings.filter(), settings.kernels(), settings.statistics(), bytes);
  }

  /** Dumps as rank {@code rank}, counted from 0, of {@code ranks} ranks. */
  public DumpOptions rank(int rank, int ranks) {
    return new DumpOptions(settings.asRank(rank, ranks));
  }

  private DumpOptions with(NameFilter filter) {
    return with(filter, settings.kernels(), settings.statistics(), settings.limit());
  }

  private DumpOptions with(NameFilter filter, boolean kernels, boolean statistics, long limit) {
    return new DumpOptions(
        new DumpSettings(
            settings.steps(),
            filter,
            kernels,
            settings.operators(),
            statistics,
            limit,
            settings.rank(),
            settings.ranks()));
  }
}
