package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.rank.ElementCounts;
import dev.weir.sanitizer.collective.rank.Participant;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Compares a send with its receive. */
public final class MessageComparer {
  private MessageComparer() {}

  /** Their mismatch, if they differ in element type or size. */
  public static @Nullable Mismatch compare(Participant send, Participant receive) {
    List<Participant> calls = List.of(send, receive);
    boolean typesDiffer = Aspect.ELEMENT_TYPE.differsAmong(calls);
    if (!typesDiffer && !Aspect.SIZE.differsAmong(calls)) {
      return null;
    }
    RankSide sender = Participant.sides(Role.TIED, List.of(send), List.of()).getFirst();
    RankSide receiver = Participant.sides(Role.TIED, List.of(receive), List.of()).getFirst();
    boolean onlyLarger = !typesDiffer && send.member().group().isGloo() && fits(send, receive);
    String message =
        "%s: rank %d calls %s where rank %d calls %s (%s)"
            .formatted(
                onlyLarger
                    ? "a receive is larger than its send, which gloo allows and NCCL does not"
                    : "a send and its receive differ in "
                        + (typesDiffer ? Aspect.ELEMENT_TYPE : Aspect.SIZE).noun(),
                receive.rank(),
                RankPhrases.quoteInFull(receiver.call()),
                send.rank(),
                RankPhrases.quoteInFull(sender.call()),
                RankPhrases.group(sender.call()));
    String fix =
        "at %s, receive into a tensor like the one sent at %s; if that send was meant for another"
                .formatted(RankPhrases.where(receiver.call()), RankPhrases.where(sender.call()))
            + " receive, make both ranks follow the same order";
    CollectiveFinding finding =
        RankFindings.error(
            FindingKind.COLLECTIVE_MISMATCH,
            message,
            receiver,
            sender,
            fix,
            new CollectiveEvidence(List.of(receiver, sender), List.of()));
    Mismatch mismatch = Mismatch.of(finding, Mismatch.Effect.MAY_HANG, calls);
    return onlyLarger ? mismatch.asWarning() : mismatch;
  }

  private static boolean fits(Participant send, Participant receive) {
    List<Long> sent = send.call().signature().sizes();
    List<Long> room = receive.call().signature().sizes();
    return sent != null && room != null && ElementCounts.sum(sent) < ElementCounts.sum(room);
  }
}
