package dev.weir.run.shake;

import dev.weir.base.file.TempDirectory;
import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.StoredStep;
import dev.weir.results.run.ExitStatus;
import dev.weir.run.RunSession;
import dev.weir.schedule.ScheduleLog;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * One run of a shake.
 *
 * @param facts what its processes' schedules did
 */
public record Trial(
    long seed, Path folder, RunSession.Outcome outcome, List<ScheduleLog.Entry> facts) {
  private static final int LAST_WORDS_BYTES = 2_000;
  private static final int LAST_LINES = 8;

  /** The end of what it wrote to standard error. */
  public List<String> lastWords() throws IOException {
    ExitStatus.RankStates workers = outcome.exitStatus().ranks();
    Path log = log(workers == null ? 0 : Objects.requireNonNullElse(workers.failed(), 0), "stderr");
    try (InputStream in = Files.newInputStream(log)) {
      in.skipNBytes(Math.max(0, Files.size(log) - LAST_WORDS_BYTES));
      List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
      return lines.subList(Math.max(0, lines.size() - LAST_LINES), lines.size());
    }
  }

  boolean did(ScheduleLog.Fact fact) {
    return facts.stream().anyMatch(entry -> entry.fact() == fact);
  }

  /** The places in the plan of the races that it reversed, as they came. */
  List<Integer> reversed() {
    return facts.stream()
        .filter(entry -> entry.fact() == ScheduleLog.Fact.REVERSED)
        .map(ScheduleLog.Entry::race)
        .distinct()
        .toList();
  }

  CapturedOutput output(int rank) throws IOException {
    return CapturedOutput.read(log(rank, "stdout"));
  }

  long outputBytes(int rank) throws IOException {
    return Files.size(log(rank, "stdout"));
  }

  /** Whether it dumped a tensor. A process that crashed may have left a step with nothing in it. */
  public boolean hasDumps() throws IOException {
    for (DumpLayout.Place place : DumpLayout.places(folder)) {
      if (!StoredStep.read(place.folder(), true).entries().isEmpty()) {
        return true;
      }
    }
    return false;
  }

  void discard() throws IOException {
    new TempDirectory(folder).close();
  }

  private Path log(int rank, String stream) {
    return folder.resolve("rank" + rank).resolve(stream + ".log");
  }
}
