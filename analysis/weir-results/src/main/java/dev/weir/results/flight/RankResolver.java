package dev.weir.results.flight;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the rank that wrote each dump, from its groups and from the numbers in its path. */
final class RankResolver {
  /** No job has this many ranks. */
  private static final int MAX_RANK = 1 << 20;

  private static final Pattern NUMBER = Pattern.compile("[0-9]+");
  private static final Pattern STATED_RANK =
      Pattern.compile("(?i)(?<!local|local[_-]|node|node[_-])rank[_=. -]?([0-9]+)");
  private static final Pattern LAST_NUMBER =
      Pattern.compile("(?:^|[_-])([0-9]+)(?:\\.[A-Za-z]+)*$");

  private final List<FlightDump> dumps;
  private final Map<FlightDump, Integer> ranks = new HashMap<>();

  private RankResolver(List<FlightDump> dumps) {
    this.dumps = dumps;
  }

  /** The ranks that can be known. The other dumps are absent from the map. */
  static Map<FlightDump, Integer> resolve(List<FlightDump> dumps) {
    var resolver = new RankResolver(dumps);
    var families = new LinkedHashMap<String, List<FlightDump>>();
    for (FlightDump dump : dumps) {
      List<Integer> possible = possibleRanks(dump);
      Integer stated = statedRank(dump).orElse(null);
      if (stated != null) {
        resolver.ranks.put(dump, stated);
        continue;
      }
      if (possible != null && possible.size() == 1) {
        resolver.ranks.put(dump, possible.getFirst());
      }
      Path folder = dump.file.toAbsolutePath().resolveSibling("").resolveSibling("");
      String template = folder + "/" + NUMBER.matcher(shortPath(dump)).replaceAll("#");
      families.computeIfAbsent(template, _ -> new ArrayList<>()).add(dump);
    }
    families.values().forEach(resolver::resolveFamily);
    return resolver.ranks;
  }

  /**
   * The ranks that are in all of a dump's groups, and at the place that its sends and receives
   * give. It is null if the dump lists no group's members.
   */
  static @Nullable List<Integer> possibleRanks(FlightDump dump) {
    List<Integer> possible = null;
    for (FlightDump.Group group : dump.groups.values()) {
      List<Integer> members = group.members();
      if (members != null) {
        possible = possible == null ? members : intersection(possible, members);
      }
    }
    for (FlightCall call : dump.calls) {
      FlightOperation.Route route = call.operation().route();
      FlightDump.Group group = route == null ? null : dump.groups.get(call.operation().group());
      List<Integer> members = group == null ? null : group.members();
      if (route != null && members != null && route.self() < members.size()) {
        return List.of(members.get(route.self()));
      }
    }
    return possible == null || possible.isEmpty() ? null : possible;
  }

  /** Resolves files whose paths differ only in their numbers, by the last number that can be it. */
  private void resolveFamily(List<FlightDump> family) {
    List<List<String>> numbers =
        family.stream()
            .map(dump -> NUMBER.matcher(shortPath(dump)).results().map(MatchResult::group).toList())
            .toList();
    int count = numbers.stream().mapToInt(List::size).min().orElse(0);
    boolean isLastToDiffer = true;
    for (int place = count - 1; place >= 0; place--) {
      int at = place;
      List<Integer> values = numbers.stream().map(each -> parse(each.get(at))).toList();
      boolean differs = Set.copyOf(values).size() > 1;
      if (differs && areRanks(family, values, isLastToDiffer)) {
        IntStream.range(0, family.size()).forEach(i -> ranks.put(family.get(i), values.get(i)));
        return;
      }
      isLastToDiffer &= !differs;
    }
    if (family.size() == 1) {
      FlightDump dump = family.getFirst();
      lastNumber(LAST_NUMBER, dump.file.getFileName().toString())
          .filter(rank -> fits(dump, rank))
          .ifPresent(rank -> ranks.put(dump, rank));
    }
  }

  /**
   * A number may repeat only if the files are of several jobs. Where no dump gives its job's size,
   * a number that repeats before one that differs, as in {@code node1_pid4100}, is taken for a
   * host's.
   */
  private boolean areRanks(List<FlightDump> family, List<Integer> values, boolean isLastToDiffer) {
    var owners = new HashMap<List<Object>, FlightDump>();
    for (int i = 0; i < family.size(); i++) {
      FlightDump dump = family.get(i);
      Path folder = dump.file.toAbsolutePath().resolveSibling("");
      FlightDump other = owners.put(List.of(folder, dump.backend, values.get(i)), dump);
      // Two processes of one job cannot share a rank, but they can share a number on their hosts.
      boolean clashes =
          other != null
              && (dump.worldSize() == 0 ? !isLastToDiffer : family.size() <= dump.worldSize())
              && dump.overlaps(other)
              && !dump.isOfSameProcess(other);
      if (clashes || !fits(dump, values.get(i))) {
        return false;
      }
    }
    return true;
  }

  /** The number after the word "rank", unless the dump's groups rule it out. */
  private static Optional<Integer> statedRank(FlightDump dump) {
    List<Integer> possible = possibleRanks(dump);
    return lastNumber(STATED_RANK, shortPath(dump))
        .filter(rank -> possible == null ? rank < MAX_RANK : possible.contains(rank));
  }

  private static Optional<Integer> lastNumber(Pattern pattern, String text) {
    return pattern
        .matcher(text)
        .results()
        .map(match -> parse(match.group(1)))
        .reduce((_, last) -> last);
  }

  /** With no list of members, a number counts only if it would leave most ranks with a dump. */
  private boolean fits(FlightDump dump, int rank) {
    List<Integer> possible = possibleRanks(dump);
    return possible == null ? rank < Math.max(8, 2 * dumps.size()) : possible.contains(rank);
  }

  /** The file's name and its folder's. Numbers further up belong to the job, not to a rank. */
  private static String shortPath(FlightDump dump) {
    Path file = dump.file.toAbsolutePath().normalize();
    return file.subpath(Math.max(0, file.getNameCount() - 2), file.getNameCount()).toString();
  }

  private static int parse(String digits) {
    return digits.length() > 9 ? Integer.MAX_VALUE : Integer.parseInt(digits);
  }

  private static List<Integer> intersection(List<Integer> some, List<Integer> others) {
    Set<Integer> smaller = Set.copyOf(some.size() < others.size() ? some : others);
    return (some.size() < others.size() ? others : some)
        .stream().filter(smaller::contains).collect(Collectors.toList());
  }
}
