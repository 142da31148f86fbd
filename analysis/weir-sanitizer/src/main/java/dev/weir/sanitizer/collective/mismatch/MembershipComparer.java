package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.collective.rank.GroupInfo;
import dev.weir.sanitizer.collective.rank.Member;
import dev.weir.sanitizer.collective.rank.RankProcess;
import dev.weir.sanitizer.collective.rank.Roster;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.collective.result.RankSide.Role;
import dev.weir.sanitizer.finding.Phrases;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds ranks that created one group with different members. */
public final class MembershipComparer {
  private MembershipComparer() {}

  /**
   * The mismatch, if a rank that this group lists has joined a group of the same id with other
   * members. Groups of one id that share no rank are legal.
   */
  public static @Nullable Mismatch compare(Roster roster) {
    if (roster.isFull()) {
      return null;
    }
    GroupInfo group = roster.group();
    var versions = new LinkedHashMap<GroupInfo, List<Member>>();
    versions.put(group, roster.members());
    for (int rank : group.ranks()) {
      RankProcess process = roster.process(rank);
      if (process != null && roster.member(rank) == null) {
        process.members().stream()
            .filter(member -> isOtherVersion(member, roster))
            .limit(1)
            .forEach(m -> versions.computeIfAbsent(m.group(), _ -> new ArrayList<>()).add(m));
      }
    }
    return versions.size() < 2 ? null : describe(versions.values());
  }

  /** A rank that has destroyed its group may yet join a new one of the same id. */
  private static boolean isOtherVersion(Member member, Roster roster) {
    return (member.departure() == null || member.process().exit() != null)
        && member.group().id().equals(roster.group().id())
        && !member.group().ranks().equals(roster.group().ranks())
        && Objects.equals(member.group().world(), roster.group().world());
  }

  private static Mismatch describe(Collection<List<Member>> versions) {
    List<List<Member>> bySize =
        versions.stream()
            .sorted(
                Comparator.<List<Member>>comparingInt(List::size)
                    .thenComparingInt(members -> -members.getFirst().rank()))
            .toList();
    boolean isTie = bySize.getLast().size() == bySize.get(bySize.size() - 2).size();
    var sides = new ArrayList<RankSide>();
    var calls = new LinkedHashMap<RankProcess, Long>();
    for (List<Member> members : bySize) {
      boolean isLargest = sides.size() == bySize.size() - 1;
      sides.add(side(isTie ? Role.TIED : isLargest ? Role.MAJORITY : Role.ODD, members));
      members.forEach(member -> calls.put(member.process(), member.callsBeforeJoining()));
    }
    RankSide odd = sides.getFirst();
    RankSide other = sides.getLast();
    String message =
        "the ranks differ in the members of %s: %s %s where %s %s"
            .formatted(
                RankPhrases.group(odd.call()),
                RankPhrases.subject(odd.ranks(), "list"),
                odd.call().arguments(),
                RankPhrases.subject(other.ranks(), "list"),
                other.call().arguments());
    return new Mismatch(
        RankFindings.error(
            FindingKind.COLLECTIVE_MISMATCH,
            message,
            odd,
            other,
            RankPhrases.CREATE_EVERY_GROUP,
            new CollectiveEvidence(sides, List.of())),
        Mismatch.Effect.OUT_OF_STEP,
        calls);
  }

  private static RankSide side(Role role, List<Member> members) {
    Member first = Collections.min(members, Comparator.comparingInt(Member::rank));
    CollectiveCall join = first.joining();
    String listed = Phrases.brief(first.group().ranks().toString());
    return new RankSide(
        role,
        members.stream().map(Member::rank).sorted().toList(),
        first.process().trace(),
        new CollectiveCall(join.line(), join.group(), 0, join.name(), listed, join.site()),
        List.of(),
        List.of(),
        List.of());
  }
}
