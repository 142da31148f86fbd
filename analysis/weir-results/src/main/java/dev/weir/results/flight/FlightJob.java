package dev.weir.results.flight;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The dumps of one job and one backend, with one for each rank. */
final class FlightJob {
  /** Of two dumps of one process, the better is the later, and then the one with call stacks. */
  private static final Comparator<FlightDump> BY_VALUE =
      Comparator.<FlightDump>comparingLong(dump -> dump.history.nextId())
          .thenComparingLong(FlightJob::endedCalls)
          .thenComparing(FlightDump::hasSites);

  final NavigableMap<Integer, FlightDump> dumps = new TreeMap<>();

  /** The ranks that only stand for a file, whose true rank is not known. */
  final NavigableSet<Integer> placeholders = new TreeSet<>();

  /** Dumps that are left out, since a better one has the same process. */
  final List<FlightDump> superseded = new ArrayList<>();

  private final FlightDump founder;
  private String backend;

  private FlightJob(FlightDump founder) {
    this.founder = founder;
    backend = founder.backend;
  }

  /**
   * Divides dumps into jobs. Files in one folder whose names differ only in the rank stay together,
   * unless they were written at quite different times. Such sets join if they share no rank.
   */
  static List<FlightJob> divide(List<FlightDump> dumps) {
    Map<FlightDump, Integer> ranks = RankResolver.resolve(dumps);
    var series = new LinkedHashMap<String, List<FlightJob>>();
    var unranked = new ArrayList<FlightDump>();
    // A dump with no entry fits any job, so it must not found one.
    for (FlightDump dump : withEmptyLast(dumps)) {
      Integer rank = ranks.get(dump);
      if (rank == null) {
        unranked.add(dump);
        continue;
      }
      var single = new FlightJob(dump);
      single.dumps.put(rank, dump);
      single.joinFirstOf(series.computeIfAbsent(seriesOf(dump, rank), _ -> new ArrayList<>()));
    }
    var jobs = new ArrayList<FlightJob>();
    series.values().stream().flatMap(List::stream).forEach(part -> part.joinFirstOf(jobs));
    unranked.sort(Comparator.comparingInt(FlightJob::choiceOfRanks));
    unranked.forEach(dump -> place(dump, jobs));
    jobs.forEach(FlightJob::settleLastRank);
    return jobs;
  }

  /** Such as {@code nccl}, or empty if no dump names it. */
  String backend() {
    return backend;
  }

  /** The number of its ranks, or 0 if no dump says. */
  int statedSize() {
    return dumps.values().stream().mapToInt(FlightDump::worldSize).max().orElse(0);
  }

  private static List<FlightDump> withEmptyLast(List<FlightDump> dumps) {
    return dumps.stream().sorted(Comparator.comparing(dump -> dump.calls.isEmpty())).toList();
  }

  /** A dump's path, without the last number that is its rank. */
  private static String seriesOf(FlightDump dump, int rank) {
    return dump.file.toString().replaceFirst("(?s)(.*)(?<![0-9])0*" + rank + "(?![0-9])", "$1#");
  }

  private void joinFirstOf(List<FlightJob> jobs) {
    for (FlightJob job : jobs) {
      if (job.accepts(this)) {
        dumps.forEach(job::add);
        job.superseded.addAll(superseded);
        return;
      }
    }
    jobs.add(this);
  }

  private boolean accepts(FlightJob part) {
    return part.dumps.entrySet().stream()
            .allMatch(
                each -> {
                  FlightDump present = dumps.get(each.getKey());
                  return present == null
                      || present.isOfSameProcess(each.getValue())
                      || (present.calls.isEmpty() && each.getValue().calls.isEmpty());
                })
        && mayInclude(part.founder);
  }

  private boolean mayInclude(FlightDump dump) {
    int size = founder.worldSize();
    return (backend.isEmpty() || dump.backend.isEmpty() || backend.equals(dump.backend))
        && (size == 0 || dump.worldSize() == 0 || size == dump.worldSize())
        && dumps.values().stream().anyMatch(dump::overlaps);
  }

  private void add(int rank, FlightDump dump) {
    backend = backend.isEmpty() ? dump.backend : backend;
    FlightDump present = dumps.get(rank);
    boolean better = present == null || BY_VALUE.compare(dump, present) > 0;
    if (better) {
      dumps.put(rank, dump);
    }
    if (present != null) {
      superseded.add(better ? present : dump);
    }
  }

  /** Gives a dump of unknown rank to its process's job, or a free rank of a job in its folder. */
  private static void place(FlightDump dump, List<FlightJob> jobs) {
    for (FlightJob job : jobs) {
      for (Map.Entry<Integer, FlightDump> each : job.dumps.entrySet()) {
        if (each.getValue().isOfSameProcess(dump)) {
          job.add(each.getKey(), dump);
          return;
        }
      }
    }
    for (FlightJob job : jobs) {
      if (job.isNear(dump) && job.mayInclude(dump) && job.addAtFreeRank(dump)) {
        return;
      }
    }
    var job = new FlightJob(dump);
    var _ = job.addAtFreeRank(dump);
    jobs.add(job);
  }

  /** Whether a dump is in the job's folder, or is alone in a folder beside it, as on one host. */
  private boolean isNear(FlightDump dump) {
    Path folder = folderOf(dump);
    return dumps.values().stream().anyMatch(each -> folderOf(each).equals(folder))
        || (dump.worldSize() > 0
            && folder.resolveSibling("").equals(folderOf(founder).resolveSibling("")));
  }

  private boolean addAtFreeRank(FlightDump dump) {
    Integer rank = freeRanks(dump).stream().findFirst().orElse(null);
    if (rank != null) {
      add(rank, dump);
      placeholders.add(rank);
    }
    return rank != null;
  }

  private List<Integer> freeRanks(FlightDump dump) {
    List<Integer> possible = RankResolver.possibleRanks(dump);
    if (possible == null) {
      int size = statedSize();
      possible = IntStream.range(0, size > 0 ? size : dumps.size() + 1).boxed().toList();
    }
    return possible.stream().filter(rank -> !dumps.containsKey(rank)).toList();
  }

  /** One dump of unknown rank among all the others can only have the rank that is left. */
  private void settleLastRank() {
    if (placeholders.size() == 1 && dumps.size() == statedSize()) {
      placeholders.clear();
    }
  }

  private static int choiceOfRanks(FlightDump dump) {
    @Nullable List<Integer> possible = RankResolver.possibleRanks(dump);
    return possible == null ? Integer.MAX_VALUE : possible.size();
  }

  private static long endedCalls(FlightDump dump) {
    return dump.calls.stream().filter(call -> call.state().hasEnded()).count();
  }

  private static Path folderOf(FlightDump dump) {
    return dump.file.toAbsolutePath().normalize().resolveSibling("");
  }
}
