package dev.weir.report;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.RankStack;
import dev.weir.results.load.RunResults;
import dev.weir.sanitizer.collective.result.CollectiveCall;
import dev.weir.sanitizer.collective.result.RankState;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Says where the ranks were when their job failed or was stopped: each one's last collective, whom
 * it waited for, and its stack. Like ranks share their lines.
 */
public final class RankLocations {
  private static final int MAX_GROUPS = 16;

  /**
   * What is said of a rank.
   *
   * @param predicate what follows its name, with {@code was} where several ranks take {@code were}
   */
  private record Description(String predicate, List<String> details, boolean waiting) {}

  private record Group(Description description, List<Integer> ranks) {}

  /** The ranks that hold the others up are few, and wait for nobody. */
  private static final Comparator<Group> BY_INTEREST =
      Comparator.comparing((Group group) -> group.description.waiting)
          .thenComparingInt(group -> group.ranks.size());

  private RankLocations() {}

  /** The summary of each run by itself, since every run numbers its ranks from 0. */
  public static List<String> of(RunResults results) {
    SortedMap<Path, CheckResults> runs = results.storedRuns();
    if (runs.size() < 2) {
      return of(runs.isEmpty() ? results.checks() : runs.firstEntry().getValue());
    }
    var lines = new ArrayList<String>();
    runs.forEach(
        (directory, run) -> {
          List<String> own = of(run);
          if (!own.isEmpty()) {
            lines.add("in " + directory + ":");
            own.forEach(line -> lines.add("  " + line));
          }
        });
    return lines;
  }

  /** The summary of one run, a line at a time. Empty if the program ended well. */
  public static List<String> of(CheckResults results) {
    List<Group> groups = results.failed() ? groups(results) : List.of();
    Set<Group> shown =
        groups.stream().sorted(BY_INTEREST).limit(MAX_GROUPS).collect(Collectors.toSet());
    var lines = new ArrayList<String>();
    for (Group group : groups.stream().filter(shown::contains).toList()) {
      String predicate = group.description.predicate;
      lines.add(
          RankFormat.format(group.ranks)
              + " "
              + (group.ranks.size() == 1 ? predicate : predicate.replaceFirst("^was ", "were ")));
      group.description.details.forEach(line -> lines.add("  " + line));
    }
    if (groups.size() > MAX_GROUPS) {
      lines.add(
          "... and %s of ranks, which the JSON report lists"
              .formatted(Units.count(groups.size() - MAX_GROUPS, "more group")));
    }
    return lines;
  }

  private static List<Group> groups(CheckResults results) {
    var stacks = new TreeMap<Integer, RankStack>();
    results.stacks().forEach(stack -> stacks.put(stack.rank(), stack));
    Map<Integer, RankState> states = latestStates(results, stacks);
    var descriptions = new TreeMap<Integer, Description>();
    stacks.forEach((rank, stack) -> descriptions.put(rank, describe(stack, states.get(rank))));
    states.forEach((rank, state) -> descriptions.putIfAbsent(rank, describe(null, state)));
    var ranks = new LinkedHashMap<Description, List<Integer>>();
    descriptions.forEach(
        (rank, each) -> ranks.computeIfAbsent(each, _ -> new ArrayList<>()).add(rank));
    return ranks.entrySet().stream()
        .map(each -> new Group(each.getKey(), each.getValue()))
        .toList();
  }

  /**
   * A rank that was restarted, or that joined several jobs, has several states. The one that counts
   * is of the process whose stack is known, or else of the last process to start.
   */
  private static Map<Integer, RankState> latestStates(
      CheckResults results, Map<Integer, RankStack> stacks) {
    var traces = new HashMap<String, CheckedTrace>();
    var order = new HashMap<String, Integer>();
    for (CheckedTrace trace : results.traces()) {
      traces.put(trace.file(), trace);
      order.put(trace.file(), order.size());
    }
    Comparator<RankState> byRecency =
        Comparator.comparing((RankState state) -> order.getOrDefault(state.trace(), -1))
            .thenComparingLong(state -> state.last() == null ? 0 : state.last().line());
    var latest = new HashMap<Integer, RankState>();
    for (CollectiveSummary summary : results.collectives()) {
      for (RankState state : summary.ranks()) {
        RankStack stack = stacks.get(state.rank());
        CheckedTrace trace = traces.get(state.trace());
        if (stack == null || trace == null || Long.valueOf(stack.pid()).equals(trace.pid())) {
          latest.merge(state.rank(), state, (a, b) -> byRecency.compare(a, b) > 0 ? a : b);
        }
      }
    }
    return latest;
  }

  private static Description describe(@Nullable RankStack stack, @Nullable RankState state) {
    List<String> where = List.of();
    if (stack != null) {
      where = StackText.of(stack);
    } else if (state != null && !hasOutlivedItsStall(state)) {
      where = StackText.ofStall(state.threads());
    }
    var details = new ArrayList<String>();
    boolean waiting = state != null && !state.waitsFor().isEmpty();
    if (state != null) {
      details.add("last collective: " + describe(state.last()));
      if (waiting) {
        details.add("waiting for " + RankFormat.format(state.waitsFor()));
      }
    }
    where.stream().skip(1).forEach(details::add);
    return new Description(
        where.isEmpty() ? endingOf(state) : "was " + where.getFirst(), details, waiting);
  }

  /** A long wait that ended well says nothing of why the program failed later. */
  private static boolean hasOutlivedItsStall(RankState state) {
    return state.status() == RankState.Status.LEFT && state.waitsFor().isEmpty();
  }

  private static String describe(@Nullable CollectiveCall call) {
    if (call == null) {
      return "none";
    }
    return "%s, %s group %s%s"
        .formatted(
            call.text(),
            call.seq() == 0 ? "on" : "#" + call.seq() + " of",
            call.group(),
            call.site().isEmpty() ? "" : ", at " + call.site().getFirst());
  }

  private static String endingOf(@Nullable RankState state) {
    return switch (state == null ? RankState.Status.KILLED : state.status()) {
      case LEFT, ENDED -> "had finished";
      case FAILED -> "had failed";
      case RUNNING, KILLED, CUT, SNAPSHOT -> "had not finished";
    };
  }
}
