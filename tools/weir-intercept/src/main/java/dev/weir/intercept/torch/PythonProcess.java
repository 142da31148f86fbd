package dev.weir.intercept.torch;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A process as it has described itself, with the dumps of its threads. {@code _thread_dumps.py}
 * writes the files.
 *
 * @param described when it last did so
 * @param rank null if nothing has given it one
 * @param isMember whether it has joined a process group, or was spawned as a rank
 * @param requestSignal 0 if it takes no requests
 * @param descriptor the number under which it holds the file of its answers open
 */
record PythonProcess(
    Path folder,
    long pid,
    long parent,
    Instant described,
    @Nullable Integer rank,
    boolean isMember,
    int requestSignal,
    int descriptor,
    FaulthandlerDump format) {
  /** A process that still runs this long after a signal has handled it, and carried on. */
  private static final Duration UNWINDING = Duration.ofSeconds(10);

  /** How long a launcher may take to end the other ranks, after this one has ended. */
  private static final Duration JOB_ENDING = Duration.ofSeconds(60);

  /** Empty if the description is gone or malformed. */
  static Optional<PythonProcess> read(Path folder, long pid, Path sourceRoot) {
    try {
      Path file = fileOf(folder, pid, "json");
      Json json = Json.read(file);
      return Optional.of(
          new PythonProcess(
              folder,
              pid,
              json.get("parent").count(),
              Files.getLastModifiedTime(file).toInstant(),
              json.get("rank").isNull() ? null : json.get("rank").intCount(),
              Boolean.TRUE.equals(json.get("member").value()),
              json.get("signal").isNull() ? 0 : json.get("signal").intCount(),
              json.get("descriptor").intCount(),
              new FaulthandlerDump(
                  json.get("main_thread").string(),
                  sourceRoot.toString(),
                  json.get("stdlib").string(),
                  json.get("framework").strings(),
                  json.get("hook").string())));
    } catch (IOException | IllegalArgumentException _) {
      return Optional.empty();
    }
  }

  /** Whether it still holds its file, and so has not ended, nor become another program. */
  boolean isRunning() {
    try {
      return Files.isSameFile(procFile("fd/" + descriptor), fileOf(folder, pid, "threads"));
    } catch (IOException _) {
      return false;
    }
  }

  /** Whether it is certain to answer its signal, which would kill a process that does not. */
  boolean takesRequests() {
    return requestSignal > 0
        && isRunning()
        && textOf(procFile("status"))
            .lines()
            .filter(line -> line.startsWith("SigCgt:"))
            .map(line -> Long.parseUnsignedLong(line.substring(line.length() - 16), 16))
            .anyMatch(caught -> (caught >>> (requestSignal - 1) & 1) == 1);
  }

  /** What it has written at a request, or as SIGTERM killed it. */
  String answer() {
    return textOf(fileOf(folder, pid, "threads"));
  }

  /** The dump that best shows where it was when the job began to end, or the empty string. */
  String dump() {
    Path unwound = fileOf(folder, pid, "unwound");
    String answer = answer();
    try {
      Duration age =
          Duration.between(Files.getLastModifiedTime(unwound).toInstant(), Instant.now());
      Duration limit = answer.isEmpty() && !isRunning() ? JOB_ENDING : UNWINDING;
      return age.compareTo(limit) < 0 ? textOf(unwound) : answer;
    } catch (IOException _) {
      return answer;
    }
  }

  private Path procFile(String name) {
    return Path.of("/proc", Long.toString(pid), name);
  }

  private static Path fileOf(Path folder, long pid, String extension) {
    return folder.resolve("python-" + pid + "." + extension);
  }

  private static String textOf(Path file) {
    try {
      return Files.readString(file, StandardCharsets.ISO_8859_1);
    } catch (IOException _) {
      return "";
    }
  }
}
