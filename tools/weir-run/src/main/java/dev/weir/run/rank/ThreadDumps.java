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

/** Asks the ranks that are JVMs where they are, with the JDK's {@code jcmd}. */
final class ThreadDumps {
  /** Each question starts a JVM. */
  private static final int MOST_ASKED = 16;

  private static final long PATIENCE_SECONDS = 8;
  private static final Pattern FRAME =
      Pattern.compile("\tat (?:\\S*\\.)?([^.(]+\\.[^.(]+)\\((?:[^/)]*/)?([^)]*)\\)");
  private static final Pattern NOT_THE_USERS =
      Pattern.compile(
          "\tat (java|jdk|sun|com\\.sun|org\\.junit|dev\\.weir\\.(base|trace|dump|schedule|runtime))\\.(?![\\w.]*Test[.$]).*");

  private record Question(int rank, Process jcmd, Path answer) {}

  private ThreadDumps() {}

  /** A line for each place, with its ranks. A JVM that does not answer is left out. */
  static List<String> of(Map<Integer, ProcessHandle> ranks, Path scratch) {
    var questions = new ArrayList<Question>();
    ranks.forEach(
        (rank, root) ->
            Stream.concat(Stream.of(root), root.descendants())
                .filter(process -> process.info().command().orElse("").endsWith("/java"))
                .reduce((_, later) -> later)
                .filter(_ -> questions.size() < MOST_ASKED)
                .flatMap(jvm -> ask(rank, jvm, scratch.resolve("threads" + rank)))
                .ifPresent(questions::add));
    var _ =
        CompletableFuture.allOf(
                questions.stream()
                    .map(each -> each.jcmd.onExit())
                    .toArray(CompletableFuture<?>[]::new))
            .completeOnTimeout(null, PATIENCE_SECONDS, TimeUnit.SECONDS)
            .join();
    var places = new LinkedHashMap<String, List<Integer>>();
    for (Question question : questions) {
      question.jcmd.destroyForcibly();
      try {
        placeIn(new String(Files.readAllBytes(question.answer), StandardCharsets.UTF_8))
            .ifPresent(
                place -> places.computeIfAbsent(place, _ -> new ArrayList<>()).add(question.rank));
      } catch (IOException _) {
        // It is left out, like one that gave no answer.
      }
    }
    var lines = new ArrayList<String>();
    places.forEach(
        (place, there) ->
            lines.add(RankFormat.format(there) + (there.size() == 1 ? " was " : " were ") + place));
    return lines;
  }

  /** The user's innermost line, on the first thread that has one; the main thread comes first. */
  static Optional<String> placeIn(String threadDump) {
    String called = null;
    for (String line : threadDump.lines().toList()) {
      Matcher frame = FRAME.matcher(line);
      if (line.startsWith("\"")) {
        called = null;
      } else if (frame.matches() && NOT_THE_USERS.matcher(line).matches()) {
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

  private static Optional<Question> ask(int rank, ProcessHandle jvm, Path answer) {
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
          new Question(
              rank,
              builder.redirectErrorStream(true).redirectOutput(answer.toFile()).start(),
              answer));
    } catch (IOException _) {
      // This Java has no jcmd.
      return Optional.empty();
    }
  }
}
