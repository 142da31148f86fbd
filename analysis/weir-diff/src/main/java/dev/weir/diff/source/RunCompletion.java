package dev.weir.diff.source;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.diff.file.MalformedFileException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Whether a Weir run's dumps may be incomplete. This is all that a diff reads from {@code
 * run.json}.
 *
 * @param failed the program exited with an error, timed out or was interrupted
 * @param running the run has not ended
 */
record RunCompletion(boolean failed, boolean running) {
  /** A folder that {@code Dump.open} wrote has no {@code run.json}, and counts as complete. */
  static RunCompletion of(Path run) throws IOException {
    Path file = run.resolve(RunLayout.RUN_INFO);
    return Files.exists(file)
        ? MalformedFileException.whileReading(file, () -> parse(Json.read(file)))
        : new RunCompletion(false, false);
  }

  private static RunCompletion parse(Json info) {
    Json exitCode = info.get("exit_code");
    String status = String.valueOf(info.get("status").value());
    return new RunCompletion(
        (!exitCode.isNull() && exitCode.number() != 0) || status.matches("timed-out|interrupted"),
        status.equals("running"));
  }
}
