package dev.weir.run.rank;

import dev.weir.base.rank.RankFormat;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Finds the source line at which each rank that is a JVM is, from a {@code jcmd} thread dump. */
final class ThreadDumps {
  /** Each request starts a JVM. */
  private static final int MAX_REQUESTS = 16;

  private static final long TIMEOUT_SECONDS = 8;
  private static final Pattern FRAME =
      Pattern.compile("\tat (?:\\S*\\.)?([^.(]+\\.[^.(]+)\\((?:[^/)]*/)?([^)]*)\\)");
  private static final Pattern LIBRARY_FRAME =
      Pattern.compile(
          "\tat (java|jdk|sun|com\\.sun|org\\.junit|dev\\.weir\\.(base|trace|dump|schedule|runtime))\\.(?![\\w.]*Test[.$]).*");

  private record PendingThreadDump(int rank, Process jcmd, Path dumpFile) {}

  private ThreadDumps() {}

  /**
   * A line for each location, with the ranks that are there. A JVM that does not answer is left
   * out.
   */
  static List<String> summarize(Map<Integer, ProcessHandle> ranks, Path tempFolder) {
    var requests = new ArrayList<PendingThreadDump>();
    ranks.forEach(
        (rank, root) ->
            Stream.concat(Stream.of(root), root.descendants())
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .reduce((_, later) -> later)
                .filter(_ -> requests.size() < MAX_REQUESTS)
                .flatMap(jvm -> request(rank, jvm, tempFolder.resolve("threads" + rank)))
                .ifPresent(requests::add));
    var _ =
        CompletableFuture.allOf(
                requests.stream()
                    .map(each -> each.jcmd.onExit())
                    .toArray(CompletableFuture<?>[]::new))
            .completeOnTimeout(null, TIMEOUT_SECONDS, TimeUnit.SECONDS)
            .join();
    var locations = new LinkedHashMap<String, List<Integer>>();
    for (PendingThreadDump request : requests) {
      request.jcmd.destroyForcibly();
      try {
        locationIn(new String(Files.readAllBytes(request.dumpFile), StandardCharsets.UTF_8))
            .ifPresent(
                location ->
                    locations.computeIfAbsent(location, _ -> new ArrayList<>()).add(request.rank));
      } catch (IOException _) {
        // It is left out, like one that gave no answer.
      }
    }
    var lines = new ArrayList<String>();
    locations.forEach(
        (location, there) ->
            lines.add(
                RankFormat.format(there) + (there.size() == 1 ? " was " : " were ") + location));
    return lines;
  }

  /** The user's innermost line, on the first thread that has one; the main thread comes first. */
  static Optional<String> locationIn(String threadDump) {
    String called = null;
    for (String line : threadDump.lines().toList()) {
      Matcher frame = FRAME.matcher(line);
      if (line.startsWith("\"")) {
        called = null;
      } else if (frame.matches() && LIBRARY_FRAME.matcher(line).matches()) {
        called = frame.group(1);
      } else if (frame.matches()) {
        return Optional.of(
            (called == null ? "running " + frame.group(1) : "in " + called)
                + " at "
                + frame.group(2));
      }
    }
    if (threadDump.contains("\"main\"")) {
      return Optional.of("still starting, or in no code of the program's");
    }
    return Optional.of("past the end of main, and kept alive by other threads")
        .filter(_ -> threadDump.contains("\"DestroyJavaVM\""));
  }

  private static Optional<PendingThreadDump> request(int rank, ProcessHandle jvm, Path dumpFile) {
    Path jcmd = Path.of(System.getProperty("java.home"), "bin", "jcmd");
    var builder =
        new ProcessBuilder(
            jcmd.toString(),
            "-J-XX:TieredStopAtLevel=1",
            "-J-XX:+UseSerialGC",
            Long.toString(jvm.pid()),
            "Thread.print");
    try {
      return Optional.of(
          new PendingThreadDump(
              rank,
              builder.redirectErrorStream(true).redirectOutput(dumpFile.toFile()).start(),
              dumpFile));
    } catch (IOException _) {
      // This Java has no jcmd.
      return Optional.empty();
    }
  }
}
