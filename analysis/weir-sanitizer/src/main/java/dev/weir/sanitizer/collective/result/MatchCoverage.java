package dev.weir.sanitizer.collective.result;

import java.util.List;

/**
 * How much was matched.
 *
 * @param calls how many calls all the ranks entered
 * @param unmatched how many of them were compared with no other rank's
 * @param notes sentences on what was not matched, and on who waited for a rank that is not accused
 */
public record MatchCoverage(long calls, long unmatched, List<String> notes) {
  /** Copies the list. */
  public MatchCoverage {
    notes = List.copyOf(notes);
  }
}
