package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Decides which occurrences of a fault are one {@link Finding}: those with the same two call
 * stacks.
 *
 * <p>Findings are identified at two granularities, and both are defined in this package. This key
 * is the finer one, and separates the entries of a JSON report. {@link SourcePair} is computed from
 * such an entry, and keeps only the innermost line of each stack. It separates the bugs that people
 * are shown.
 *
 * @param sides a set, since in a loop each of two racing calls takes its turn as the later one
 * @param buffer null if either side has a call stack, since that identifies the finding well enough
 * @param topic what else separates two findings at the same call stacks
 */
record FindingKey(
    FindingKind kind,
    Severity severity,
    boolean assumed,
    Set<CallIdentity> sides,
    @Nullable String buffer,
    @Nullable String topic) {
  /** A call is identified by its call stack, or by its command's name if it has no stack. */
  record CallIdentity(List<String> site, @Nullable String name) {
    static CallIdentity of(@Nullable Call call) {
      if (call == null) {
        return new CallIdentity(List.of(), null);
      }
      return new CallIdentity(call.site(), call.site().isEmpty() ? call.name() : null);
    }
  }

  static FindingKey of(Occurrence occurrence) {
    CallIdentity later = CallIdentity.of(occurrence.call);
    CallIdentity earlier = CallIdentity.of(occurrence.other);
    return new FindingKey(
        occurrence.kind,
        occurrence.severity,
        occurrence.assumed,
        later.equals(earlier) ? Set.of(later) : Set.of(later, earlier),
        hasCallSite(occurrence.call, occurrence.other) ? null : occurrence.buffer,
        occurrence.isNotModelled()
            ? SourcePair.wording(occurrence.describe(null))
            : occurrence.topic);
  }

  /** Whether either side has a call stack. */
  static boolean hasCallSite(Call call, @Nullable Call other) {
    return !call.site().isEmpty() || (other != null && !other.site().isEmpty());
  }

  /**
   * Reduces one side of a finding to what all of the finding's occurrences have in common.
   *
   * @param innermostOnly whether the finding may count occurrences that share only its {@link
   *     SourcePair}
   */
  static Call sharedPart(Call call, boolean innermostOnly) {
    CallIdentity identity = CallIdentity.of(call);
    List<String> site = identity.site();
    return new Call(
        call.action(),
        call.line(),
        call.firstLine(),
        identity.name(),
        call.stream(),
        innermostOnly && !site.isEmpty() ? site.subList(0, 1) : site);
  }
}
