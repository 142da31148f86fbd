package dev.weir.intercept.torch;

import dev.weir.intercept.Attachment;
import dev.weir.results.check.RankStack;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds where each rank that is a Python process is, wherever it is in the tree of processes. */
final class PythonStacks {
  private static final Pattern DESCRIPTION = Pattern.compile("python-([0-9]{1,9})\\.json");
  private static final Duration POLL = Duration.ofMillis(60);
  private static final Duration TIMEOUT = Duration.ofSeconds(5);

  private record Candidate(PythonProcess process, boolean running, RankStack stack) {}

  /** Several processes may have one rank: a helper that inherits it, or an attempt that failed. */
  private static final Comparator<Candidate> BY_CLAIM_TO_RANK =
      Comparator.comparing(Candidate::running)
          .thenComparing(each -> each.process.isMember())
          .thenComparing(each -> each.process.described());

  private final Path folder;
  private final Path sourceRoot;

  /** Reads the files that the processes of one run keep in {@code folder}. */
  PythonStacks(Path folder, Path sourceRoot) {
    this.folder = folder;
    this.sourceRoot = sourceRoot;
  }

  /** Signals each process that takes requests. A dump has no end mark, so it must stop growing. */
  void request(Attachment.SignalSender signals) {
    var waiting = new ArrayList<PythonProcess>();
    for (PythonProcess process : processes()) {
      if (process.takesRequests() && signals.send(process.pid(), process.requestSignal())) {
        waiting.add(process);
      }
    }
    long start = System.nanoTime();
    var lengths = new TreeMap<Long, Integer>();
    while (!waiting.isEmpty() && System.nanoTime() - start < TIMEOUT.toNanos()) {
      LockSupport.parkNanos(POLL.toNanos());
      waiting.removeIf(
          process -> {
            String answer = process.answer();
            boolean settled =
                Objects.equals(lengths.put(process.pid(), answer.length()), answer.length());
            return (settled && process.format().hasMainThread(answer)) || !process.isRunning();
          });
    }
  }

  /** One stack for each rank that has one, in the order of the ranks. */
  List<RankStack> read() {
    List<PythonProcess> processes = processes();
    Set<Long> launchers =
        processes.stream()
            .filter(PythonProcess::isMember)
            .map(PythonProcess::parent)
            .collect(Collectors.toSet());
    var byRank = new TreeMap<Integer, Candidate>();
    for (PythonProcess process : processes) {
      List<List<RankStack.Frame>> threads = process.format().threadsIn(process.dump());
      boolean isRank =
          process.isMember()
              || (!launchers.contains(process.pid())
                  && threads.stream().flatMap(List::stream).anyMatch(frame -> !frame.framework()));
      if (isRank && !threads.isEmpty()) {
        int rank = Objects.requireNonNullElse(process.rank(), 0);
        byRank.merge(
            rank,
            new Candidate(
                process, process.isRunning(), new RankStack(rank, process.pid(), threads)),
            (one, other) -> BY_CLAIM_TO_RANK.compare(one, other) >= 0 ? one : other);
      }
    }
    return byRank.values().stream().map(Candidate::stack).toList();
  }

  private List<PythonProcess> processes() {
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .map(file -> DESCRIPTION.matcher(String.valueOf(file.getFileName())))
          .filter(Matcher::matches)
          .flatMap(
              name ->
                  PythonProcess.read(folder, Long.parseLong(name.group(1)), sourceRoot).stream())
          .toList();
    } catch (IOException _) {
      // Something has removed the folder, of which the run warns.
      return List.of();
    }
  }
}
