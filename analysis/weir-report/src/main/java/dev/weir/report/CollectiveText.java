package dev.weir.report;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/** The words in which every report describes ranks and their collectives. None is escaped yet. */
public final class CollectiveText {
  /** Introduces the earlier calls at which a finding's ranks went different ways. */
  public static final String DIVERGENCE = "the ranks were first at different lines here";

  /** The most sides with one role that are shown. The JSON report lists the rest. */
  private static final int MAX_SIDES_PER_ROLE = 6;

  private static final int MAX_CALL_CHARS = 200;
  private static final int MAX_NOTES = 20;

  private CollectiveText() {}

  /** The sides to show. Many odd ranks never crowd out the call that they should have made. */
  public static List<RankSide> shown(List<RankSide> sides) {
    var counts = new EnumMap<RankSide.Role, Integer>(RankSide.Role.class);
    var shown = new ArrayList<RankSide>();
    for (RankSide side : sides) {
      if (counts.merge(side.role(), 1, Integer::sum) <= MAX_SIDES_PER_ROLE) {
        shown.add(side);
      }
    }
    return shown;
  }

  /** Names the ranks of the sides that are not {@link #shown}, if there are any. */
  public static Optional<String> omitted(List<RankSide> sides) {
    var rest = new ArrayList<>(sides);
    rest.removeAll(shown(sides));
    if (rest.isEmpty()) {
      return Optional.empty();
    }
    List<Integer> ranks = rest.stream().flatMap(side -> side.ranks().stream()).toList();
    return Optional.of(
        "and %s on %s, which the JSON report lists"
            .formatted(Units.groupedCount(rest.size(), "more call"), RankFormat.brief(ranks)));
  }

  /** A side's ranks, marked if they are at fault, as in {@code rank 1 (odd)}. */
  public static String subject(RankSide side) {
    return RankFormat.brief(side.ranks())
        + switch (side.role()) {
          case ODD -> " (odd)";
          case ABSENT -> " (absent)";
          case MAJORITY, TIED, WAITING, BEHIND -> "";
        };
  }

  /** What a side's ranks do, as in {@code waits for rank 1 in barrier, collective 3 of ...}. */
  public static String predicate(RankSide side) {
    String call = call(side.call());
    return switch (side.role()) {
      case ODD, MAJORITY, TIED -> verb(side, "call") + " " + call;
      case WAITING, BEHIND -> waitOf(side) + " in " + call;
      case ABSENT -> absence(side.call());
    };
  }

  /** Such as {@code rank 1 (odd) calls barrier, collective 3 of group `default`}. */
  public static String sentence(RankSide side) {
    return subject(side) + " " + predicate(side);
  }

  /** Whether a side's call is no collective, but its ranks' leaving a group. */
  public static boolean hasLeft(RankSide side) {
    return side.call().name().equals(CollectiveCall.EXIT)
        || side.call().name().equals(CollectiveCall.DESTROY_GROUP);
  }

  private static String waitOf(RankSide side) {
    return verb(side, "wait")
        + (side.waitsFor().isEmpty() ? "" : " for " + RankFormat.brief(side.waitsFor()));
  }

  /** A call with its arguments, its group and its sequence number. */
  public static String call(CollectiveCall call) {
    String text = shortened(call.text());
    if (call.group().isEmpty()) {
      return text;
    }
    String group = "group `" + shortened(call.group()) + "`";
    return text + (call.seq() == 0 ? " on " : ", collective " + call.seq() + " of ") + group;
  }

  /** Such as {@code 24 collective calls matched across 2 ranks}; empty if there were none. */
  public static Optional<String> coverage(List<CollectiveSummary> summaries) {
    long calls = summaries.stream().mapToLong(each -> each.coverage().calls()).sum();
    long matched = summaries.stream().mapToLong(CollectiveSummary::matchedCalls).sum();
    long ranks = summaries.stream().mapToLong(CollectiveSummary::rankCount).sum();
    return calls == 0
        ? Optional.empty()
        : Optional.of(
            (matched < calls ? String.format(Locale.ROOT, "%,d of ", matched) : "")
                + Units.groupedCount(calls, "collective call")
                + " matched"
                + (matched == 0 ? "" : " across " + Units.groupedCount(ranks, "rank")));
  }

  /** What was not matched, and who waited for a rank that is not accused. */
  public static List<String> notes(CheckResults results) {
    List<String> all =
        results.collectives().stream()
            .flatMap(summary -> summary.coverage().notes().stream())
            .distinct()
            .toList();
    var notes = new ArrayList<>(all.subList(0, Math.min(all.size(), MAX_NOTES)));
    if (all.size() > MAX_NOTES) {
      notes.add(
          "the JSON report has %s on collectives"
              .formatted(Units.count(all.size() - MAX_NOTES, "more note")));
    }
    return notes;
  }

  private static String absence(CollectiveCall last) {
    return switch (last.name()) {
      case CollectiveCall.EXIT -> "exited";
      case CollectiveCall.DESTROY_GROUP -> "destroyed group `" + shortened(last.group()) + "`";
      default -> "last called " + call(last);
    };
  }

  private static String verb(RankSide side, String stem) {
    return side.ranks().size() == 1 ? stem + "s" : stem;
  }

  private static String shortened(String text) {
    return text.length() <= MAX_CALL_CHARS ? text : text.substring(0, MAX_CALL_CHARS) + "...";
  }
}
