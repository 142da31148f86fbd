package dev.weir.sanitizer.collective.result;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Ranks that made the same operations at the same source lines.
 *
 * @param odd whether a finding names them as odd or absent
 * @param calls how many calls each made
 * @param recent the last few calls of the first rank, oldest first
 */
public record RankLane(
    @Nullable String world,
    List<Integer> ranks,
    boolean odd,
    long calls,
    List<CollectiveCall> recent) {
  /** Copies the lists. */
  public RankLane {
    ranks = List.copyOf(ranks);
    recent = List.copyOf(recent);
  }
}
