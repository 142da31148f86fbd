package dev.weir.sanitizer.collective.mismatch;

import dev.weir.base.rank.RankFormat;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Words the mismatch of a collective's calls. */
final class MismatchWording {
  private MismatchWording() {}

  static Mismatch describe(
      Diagnosis diagnosis, List<Participant> calls, @Nullable LineDivergence earlierDivergence) {
    List<Participant> expected = diagnosis.expected();
    List<Participant> reference = expected != null ? expected : diagnosis.clusters().getFirst();
    List<List<Participant>> deviating =
        diagnosis.clusters().stream().filter(cluster -> !cluster.equals(reference)).toList();
    var sides = new ArrayList<RankSide>();
    for (List<Participant> cluster : deviating) {
      sides.addAll(Participant.sides(expected != null ? Role.ODD : Role.TIED, cluster, List.of()));
    }
    RankSide odd = sides.getFirst();
    List<RankSide> others =
        Participant.sides(expected != null ? Role.MAJORITY : Role.TIED, reference, List.of());
    sides.addAll(others);
    RankSide other = others.getFirst();
    var oddParty = new Party(Participant.ranks(deviating.getFirst()), odd.call());
    var otherParty = new Party(Participant.ranks(reference), other.call());

    LineDivergence divergence =
        odd.call().site().equals(other.call().site()) ? null : earlierDivergence;
    String message;
    String fix;
    if (diagnosis.ahead() != null && divergence == null) {
      boolean oddIsAhead = !reference.equals(diagnosis.ahead());
      Party ahead = oddIsAhead ? oddParty : otherParty;
      Party behind = oddIsAhead ? otherParty : oddParty;
      message = oddIsAhead && expected != null ? skipped(ahead, behind) : extra(ahead, behind);
      fix = RankPhrases.callOnAllOrNone(behind.call, ahead.call, ahead.ranks);
    } else {
      message = differing(diagnosis.aspects(), oddParty, otherParty, deviating);
      fix = divergence != null ? divergence.fix() : fix(diagnosis.aspects(), oddParty, otherParty);
    }
    message += " (" + RankPhrases.place(odd.call()) + ")";
    var evidence =
        new CollectiveEvidence(sides, divergence == null ? List.of() : divergence.sides());
    return Mismatch.of(
        RankFindings.error(
            FindingKind.COLLECTIVE_MISMATCH,
            divergence == null ? message : message + divergence.clause(),
            odd,
            other,
            fix,
            evidence),
        divergence == null ? diagnosis.effect() : Mismatch.Effect.OUT_OF_STEP,
        calls);
  }

  /** Ranks that agree, and the call of the first. */
  private record Party(List<Integer> ranks, CollectiveCall call) {
    String does(String verb) {
      return RankPhrases.subject(ranks, verb);
    }
  }

  private static String skipped(Party ahead, Party behind) {
    return "%s skipped the %s that %s at %s, and %s at the later %s"
        .formatted(
            RankFormat.brief(ahead.ranks),
            RankPhrases.quote(behind.call),
            behind.does("call"),
            RankPhrases.where(behind.call, ahead.call),
            ahead.ranks.size() == 1 ? "is" : "are",
            RankPhrases.quote(ahead.call));
  }

  private static String extra(Party ahead, Party behind) {
    return "%s %s at %s, which %s not: %s already at the later %s"
        .formatted(
            behind.does("call"),
            RankPhrases.quote(behind.call),
            RankPhrases.where(behind.call, ahead.call),
            RankFormat.brief(ahead.ranks) + (ahead.ranks.size() == 1 ? " does" : " do"),
            ahead.ranks.size() == 1 ? "it is" : "they are",
            RankPhrases.quote(ahead.call));
  }

  private static String differing(
      List<Aspect> aspects, Party odd, Party other, List<List<Participant>> deviating) {
    String message =
        "the ranks differ in %s: %s %s where %s %s"
            .formatted(
                nouns(aspects),
                odd.does("call"),
                RankPhrases.quoteInFull(odd.call),
                other.does("call"),
                RankPhrases.quoteInFull(other.call));
    List<Integer> rest =
        Participant.ranks(deviating.stream().skip(1).flatMap(List::stream).toList());
    return rest.isEmpty()
        ? message
        : message + ", and " + RankPhrases.subject(rest, "differ") + " from both";
  }

  private static String nouns(List<Aspect> aspects) {
    return aspects.stream().map(Aspect::noun).collect(Collectors.joining(" and "));
  }

  private static String fix(List<Aspect> aspects, Party odd, Party other) {
    String oddLine = RankPhrases.where(odd.call, other.call);
    if (aspects.contains(Aspect.OPERATION)) {
      return "make every rank of the group call the same collectives in the same order; look for a"
          + " condition that differs between ranks before %s and %s"
              .formatted(oddLine, RankPhrases.where(other.call, odd.call));
    }
    if (aspects.contains(Aspect.MODULE)) {
      return "make every rank run the same sharded modules in the same order, or they gather each"
          + " other's shards; look for a condition that differs between ranks before "
          + oddLine;
    }
    if (!odd.call.site().equals(other.call.site())) {
      return "look for a condition that differs between ranks before %s and %s; if these two calls are"
              .formatted(oddLine, RankPhrases.where(other.call, odd.call))
          + " meant to pair up, pass the same %s to both".formatted(nouns(aspects));
    }
    String fix = "at %s, pass the same %s on every rank".formatted(oddLine, nouns(aspects));
    return aspects.contains(Aspect.SIZE)
        ? fix + "; pad tensors whose sizes depend on the data"
        : fix;
  }
}
