package dev.weir.run.shake;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.StoredStep;
import dev.weir.run.Ending;
import dev.weir.run.Run;
import dev.weir.run.scratch.Scratch;
import dev.weir.runtime.shake.Journal;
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
public record Trial(long seed, Path folder, Run.Outcome outcome, List<Journal.Entry> facts) {
  private static final int LAST_WORDS_BYTES = 2_000;
  private static final int LAST_LINES = 8;

  /** The end of what it wrote to standard error. */
  public List<String> lastWords() throws IOException {
    Ending.Workers workers = outcome.ending().workers();
    Path log = log(workers == null ? 0 : Objects.requireNonNullElse(workers.failed(), 0), "stderr");
    try (InputStream in = Files.newInputStream(log)) {
      in.skipNBytes(Math.max(0, Files.size(log) - LAST_WORDS_BYTES));
      List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
      return lines.subList(Math.max(0, lines.size() - LAST_LINES), lines.size());
    }
  }

  boolean did(Journal.Fact fact) {
    return facts.stream().anyMatch(entry -> entry.fact() == fact);
  }

  /** The places in the plan of the races that it reversed, as they came. */
  List<Integer> reversed() {
    return facts.stream()
        .filter(entry -> entry.fact() == Journal.Fact.REVERSED)
        .map(Journal.Entry::race)
        .distinct()
        .toList();
  }

  Output output(int rank) throws IOException {
    return Output.read(log(rank, "stdout"));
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
    new Scratch(folder).close();
  }

  private Path log(int rank, String stream) {
    return folder.resolve("rank" + rank).resolve(stream + ".log");
  }
}
