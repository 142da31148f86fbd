package dev.weir.results.shake;

import dev.weir.dump.format.DumpLayout;
import dev.weir.dump.format.StoredStep;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.OutputLog;
import dev.weir.results.run.RunOutcome;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Objects;

/**
 * One run of a program under {@code weir shake}.
 *
 * @param seed the seed of its schedule; 0 is program order
 * @param folder its run directory, which also holds its output
 */
public record ShakenRun(long seed, Path folder, RunOutcome outcome) {
  private static final int TAIL_BYTES = 2_000;
  private static final int TAIL_LINES = 8;

  /** How the program ended. */
  public ExitStatus exitStatus() {
    return outcome.exitStatus();
  }

  /** The last lines of standard error, from the rank that failed first or else from rank 0. */
  public List<String> stderrTail() throws IOException {
    Path log =
        OutputLog.STDERR.pathIn(folder, Objects.requireNonNullElse(exitStatus().failedRank(), 0));
    try (InputStream in = Files.newInputStream(log)) {
      in.skipNBytes(Math.max(0, Files.size(log) - TAIL_BYTES));
      List<String> lines = new String(in.readAllBytes(), StandardCharsets.UTF_8).lines().toList();
      return lines.subList(Math.max(0, lines.size() - TAIL_LINES), lines.size());
    }
  }

  /** Whether it dumped a tensor. A process that crashed may have left a step with nothing in it. */
  public boolean hasDumps() throws IOException {
    for (DumpLayout.StepFolder place : DumpLayout.stepFolders(folder)) {
      if (!StoredStep.read(place.folder(), true).entries().isEmpty()) {
        return true;
      }
    }
    return false;
  }
}
