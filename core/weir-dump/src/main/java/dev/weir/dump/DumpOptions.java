package dev.weir.dump;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.dump.format.NameFilter;
import dev.weir.dump.format.StepSelection;
import dev.weir.dump.writer.DumpSettings;
import java.util.List;

/**
 * What a {@link Dump} keeps. It is immutable, and each method gives a changed copy.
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
   * Keeps these steps, such as {@code 1,2} or {@code 10-12}, as the rank that the launcher gave.
   */
  public static DumpOptions steps(String steps) {
    return new DumpOptions(
        new DumpSettings(
            StepSelection.parse(steps, 1),
            NameFilter.ALL,
            false,
            false,
            DumpSettings.DEFAULT_LIMIT,
            LauncherEnvironment.of(System.getenv()),
            LauncherEnvironment.count(System.getenv())));
  }

  /** Also keeps what every kernel writes, and those of its inputs that are not kept yet. */
  public DumpOptions kernels() {
    return with(settings.filter(), true, settings.statistics(), settings.limit());
  }

  /** Keeps each tensor's statistics and checksum, and not its elements. */
  public DumpOptions statistics() {
    return with(settings.filter(), settings.kernels(), true, settings.limit());
  }

  /** Keeps only names that match one of these, in which {@code *} is any text. */
  public DumpOptions only(String... patterns) {
    return with(settings.filter().and(List.of(patterns), List.of()));
  }

  /** Leaves out names that match one of these. */
  public DumpOptions exclude(String... patterns) {
    return with(settings.filter().and(List.of(), List.of(patterns)));
  }

  /** Stops before this process has stored more than so many bytes; 16 GiB by default. */
  public DumpOptions limit(long bytes) {
    return with(settings.filter(), settings.kernels(), settings.statistics(), bytes);
  }

  /** Dumps as one of so many ranks, counted from 0. */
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
            statistics,
            limit,
            settings.rank(),
            settings.ranks()));
  }
}
