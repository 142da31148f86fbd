package dev.weir.results.shake;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import java.util.EnumSet;
import java.util.Set;

/** Picks out the findings whose two calls are unordered, so that another schedule can swap them. */
public final class ReversibleFindings {
  private static final Set<FindingKind> KINDS =
      EnumSet.of(
          FindingKind.RACE,
          FindingKind.REUSE_RACE,
          FindingKind.EARLY_FREE,
          FindingKind.USE_BEFORE_ALLOC);

  private ReversibleFindings() {}

  /** Whether a finding is about two calls of which neither happens before the other. */
  public static boolean includes(Finding finding) {
    return KINDS.contains(finding.kind()) && finding.other() != null;
  }
}
