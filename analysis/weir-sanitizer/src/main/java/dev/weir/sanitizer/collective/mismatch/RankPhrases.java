package dev.weir.sanitizer.collective.mismatch;

import dev.weir.base.rank.RankFormat;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.finding.Phrases;
import java.util.List;

/** Formats the ranks and calls that findings across ranks mention. */
public final class RankPhrases {
  /** The fix for a group that the ranks did not all create alike. */
  public static final String CREATE_EVERY_GROUP =
      "make every rank of the job create every group, with the same members and in the same order,"
          + " even the groups that it is not in";

  private RankPhrases() {}

  /** Ranks with a regular verb: {@code rank 1 waits}, or {@code ranks 0, 2 wait}. */
  public static String subject(List<Integer> ranks, String verb) {
    return RankFormat.brief(ranks) + " " + verb + (ranks.size() == 1 ? "s" : "");
  }

  /** A call's name, in quotes. */
  public static String quote(CollectiveCall call) {
    return "`" + Phrases.brief(call.name()) + "`";
  }

  /** A call's name and arguments, in quotes. */
  public static String quoteInFull(CollectiveCall call) {
    return "`" + Phrases.brief(call.text()) + "`";
  }

  /** Such as {@code group default}. */
  public static String group(CollectiveCall call) {
    return "group " + Phrases.brief(call.group());
  }

  /** Such as {@code collective 7 of group default}. */
  public static String place(CollectiveCall call) {
    return (call.seq() == 0 ? "" : "collective " + call.seq() + " of ") + group(call);
  }

  /** Where a call was made. */
  public static String where(CollectiveCall call) {
    return Phrases.where(RankFindings.call(call));
  }

  /** Where a call was made, passing over a helper function through which both were. */
  public static String where(CollectiveCall call, CollectiveCall other) {
    return Phrases.whereStacksDiverge(RankFindings.call(call), RankFindings.call(other));
  }

  /** The fix for a call that some ranks lack, which made {@code instead}. */
  static String callOnAllOrNone(
      CollectiveCall lacking, CollectiveCall instead, List<Integer> ranks) {
    return "make %s call the %s at %s too, or let no rank call it"
        .formatted(RankFormat.brief(ranks), quote(lacking), where(lacking, instead));
  }
}
