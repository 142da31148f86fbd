package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.base.text.Units;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.format.DateTimeParseException;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The contents of {@code run.json}; see {@code docs/reference/formats/run.md}.
 *
 * @param sources the folders that hold the source files which its traces name
 * @param status {@code running}, or how the program ended
 * @param exitCode 0 until the program has ended
 * @param ranks how many ranks it has, or 0 if that is not known
 * @param job the id that its ranks share, if each is started under a Weir of its own
 * @param virtualGpus how many virtual GPUs it ran on, or 0
 */
public record RunInfo(
    Instant started,
    List<String> command,
    List<Path> sources,
    String status,
    int exitCode,
    int ranks,
    @Nullable String job,
    int virtualGpus) {
  private static final String RUNNING = "running";

  /** Copies the lists. */
  public RunInfo {
    command = List.copyOf(command);
    sources = List.copyOf(sources);
  }

  /** A run that starts now. */
  public static RunInfo starting(
      List<String> command, List<Path> sources, int ranks, @Nullable String job, int virtualGpus) {
    return new RunInfo(Instant.now(), command, sources, RUNNING, 0, ranks, job, virtualGpus);
  }

  /**
   * Reads a run's {@code run.json}; empty if the folder has none.
   *
   * @throws IOException if it is malformed, or has another version
   */
  public static Optional<RunInfo> read(Path run) throws IOException {
    Path file = run.resolve(RunLayout.RUN_INFO);
    return Files.exists(file)
        ? Optional.of(JsonFiles.read(file, RunInfo::fromJson))
        : Optional.empty();
  }

  /** Whether no end has been recorded. That stays so if Weir itself was killed. */
  public boolean isRunning() {
    return status.equals(RUNNING);
  }

  /** Whether the program exited without being stopped by Weir. */
  public boolean exitedByItself() {
    return status.equals(ExitStatus.Reason.EXITED.toString());
  }

  /** Whether the program exited by itself, with code 0. */
  public boolean succeeded() {
    return exitedByItself() && exitCode == 0;
  }

  /** A sentence for every report of a run whose GPUs were virtual. */
  public Optional<String> virtualGpuNote() {
    return virtualGpus == 0
        ? Optional.empty()
        : Optional.of("the program ran on " + Units.count(virtualGpus, "virtual GPU"));
  }

  /** Where its source files are, as long as they have not changed since it started. */
  public SourceRoots sourceRoots() {
    return new SourceRoots(sources, started);
  }

  /** The file's bytes, with how the program ended once that is known. */
  byte[] toJson(@Nullable ExitStatus exit) {
    Members fields =
        new Members()
            .put("version", RunLayout.VERSION)
            .put("started", started.toString())
            .put("command", command)
            .put("sources", sources.stream().map(Path::toString).toList())
            .putIfNotNull("ranks", ranks > 0 ? ranks : null)
            .putIfNotNull("job", job)
            .putIfNotNull("virtual_gpus", virtualGpus > 0 ? virtualGpus : null)
            .put("status", exit == null ? status : exit.reason().toString());
    if (exit != null) {
      fields.put("exit_code", exit.exitCode()).putIfNotNull("failed_rank", exit.failedRank());
    }
    return JsonWriter.line(fields);
  }

  private static RunInfo fromJson(Json json) {
    // The version comes first, since a newer one may give any other field a new meaning.
    requireVersion(json.get("version"));
    return new RunInfo(
        parseTime(json.get("started")),
        json.get("command").strings(),
        json.get("sources").strings().stream().map(Path::of).toList(),
        Objects.requireNonNullElse(json.get("status").optionalString(), "unknown"),
        json.get("exit_code").isNull() ? 0 : json.get("exit_code").intCount(),
        json.get("ranks").isNull() ? 0 : json.get("ranks").intCount(),
        json.get("job").optionalString(),
        json.get("virtual_gpus").isNull() ? 0 : json.get("virtual_gpus").intCount());
  }

  private static void requireVersion(Json version) {
    if (version.isNull()) {
      throw new IllegalArgumentException("field `version` is missing");
    }
    if (!BigInteger.valueOf(RunLayout.VERSION).equals(version.value())) {
      throw new IllegalArgumentException(
          "field `version` is %s, but this Weir reads runs of version %s"
              .formatted(version.value(), RunLayout.VERSION));
    }
  }

  private static Instant parseTime(Json time) {
    try {
      return time.isNull() ? Instant.MAX : Instant.parse(time.string());
    } catch (DateTimeParseException _) {
      throw time.unexpectedValue("a UTC time");
    }
  }
}
