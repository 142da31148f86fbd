package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds where a skipped call went unnoticed, because the next call had the same arguments.
 *
 * <p>Ranks may legally make one collective from different lines. So different lines are only a
 * candidate, which is confirmed when one side goes on to the line that the other was at.
 */
final class LineDivergenceDetector {
  /** A divergence is forgotten once the ranks have been at the same lines for this many calls. */
  private static final int REJOINED_CALLS = 64;

  private record Candidate(long seq, RankSide first, RankSide second) {}

  private final Deque<Candidate> candidates = new ArrayDeque<>();
  private @Nullable LineDivergence divergence;
  private int callsTogether;

  /** Takes the calls of the group's next collective, if they agree. */
  void addAgreeing(long seq, List<Participant> calls) {
    confirm(seq, calls);
    List<String> site = calls.getFirst().call().site();
    if (calls.stream().allMatch(each -> each.call().site().equals(site))) {
      if (calls.size() > 1 && ++callsTogether >= REJOINED_CALLS) {
        divergence = null;
      }
      return;
    }
    callsTogether = 0;
    if (divergence == null && !isRootApart(calls)) {
      List<RankSide> sides = Participant.sides(Role.TIED, calls, List.of());
      if (sides.stream().noneMatch(side -> side.call().site().isEmpty())) {
        candidates.addLast(
            new Candidate(seq, withoutLaterCalls(sides.get(0)), withoutLaterCalls(sides.get(1))));
      }
    }
  }

  /** How many later calls have arrived depends on timing, and a finding must not. */
  private static RankSide withoutLaterCalls(RankSide side) {
    return new RankSide(
        side.role(), side.ranks(), side.trace(), side.call(), List.of(), side.before(), List.of());
  }

  /** Whether a root has a line to itself, which another rank will be at when it is the root. */
  private static boolean isRootApart(List<Participant> calls) {
    int root = calls.getFirst().call().peer();
    Set<List<String>> otherSites =
        calls.stream()
            .filter(each -> each.rank() != root)
            .map(each -> each.call().site())
            .collect(Collectors.toSet());
    return otherSites.size() == 1;
  }

  private void confirm(long seq, List<Participant> calls) {
    candidates.removeIf(candidate -> seq - candidate.seq > Shift.LOOKAHEAD);
    divergence = divergenceGiven(calls);
    if (divergence != null) {
      candidates.clear();
    }
  }

  /** The divergence, as it would be if these calls came next. */
  @Nullable LineDivergence divergenceGiven(List<Participant> calls) {
    if (divergence != null) {
      return divergence;
    }
    for (Candidate candidate : candidates) {
      if (reaches(candidate.first, candidate.second, calls)) {
        return new LineDivergence(candidate.first, candidate.second);
      }
      if (reaches(candidate.second, candidate.first, calls)) {
        return new LineDivergence(candidate.second, candidate.first);
      }
    }
    return null;
  }

  private static boolean reaches(RankSide behind, RankSide ahead, List<Participant> calls) {
    int rank = behind.ranks().getFirst();
    return calls.stream()
        .anyMatch(each -> each.rank() == rank && each.call().site().equals(ahead.call().site()));
  }
}
