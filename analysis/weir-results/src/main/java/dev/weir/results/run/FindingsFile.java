package dev.weir.results.run;

import dev.weir.base.file.RunLayout;
import dev.weir.base.json.Json;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.UnaryOperator;

/** A run's {@code findings.json}, read back. {@link StoredRun} judges the run. */
public record FindingsFile(
    List<CheckedTrace> traces, List<String> warnings, List<String> unreadable) {
  /**
   * Nothing if the folder is no run, or one that has not ended. Each trace is named by where it
   * lies now, also in the messages that start with its name.
   */
  public static Optional<FindingsFile> read(Path root) throws IOException {
    Path file = root.resolve(RunLayout.FINDINGS);
    if (!Files.isRegularFile(file) || RunDirectory.readInfo(root).isEmpty()) {
      return Optional.empty();
    }
    try {
      Json json = Json.read(file);
      var traces = new ArrayList<CheckedTrace>();
      var warnings = new ArrayList<>(json.get("run_warnings").strings());
      var unreadable = new ArrayList<>(json.get("unreadable").strings());
      for (Json trace : json.get("traces").items()) {
        traces.add(trace(trace, root));
        String then = trace.get("file").string();
        UnaryOperator<String> relocate =
            message ->
                message.startsWith(then)
                    ? traces.getLast().file() + message.substring(then.length())
                    : message;
        warnings.replaceAll(relocate);
        unreadable.replaceAll(relocate);
      }
      return Optional.of(new FindingsFile(traces, warnings, unreadable));
    } catch (IllegalArgumentException broken) {
      throw new IOException(file + ": " + broken.getMessage(), broken);
    }
  }

  private static CheckedTrace trace(Json json, Path root) {
    Integer rank = json.get("rank").isNull() ? null : json.get("rank").smallCount();
    String stored = json.get("file").string();
    Path file =
        root.resolve("rank" + Objects.requireNonNullElse(rank, 0))
            .resolve(stored.substring(stored.lastIndexOf('/') + 1));
    Long pid = json.get("pid").isNull() ? null : json.get("pid").count();
    return new CheckedTrace(
        file.toString(),
        rank,
        new Verdict(
            new TraceEvent.Header(TraceEvent.VERSION, null, rank, pid, Origin.NONE),
            json.get("events").count(),
            Boolean.TRUE.equals(json.get("complete").value()),
            json.get("findings").items().stream().map(FindingsFile::finding).toList(),
            json.get("suppressed").countOrZero(),
            json.get("interrupted").items().stream().map(kernel -> call(kernel, "")).toList(),
            json.get("forgotten_accesses").countOrZero()),
        !Boolean.FALSE.equals(json.get("stored").value()),
        json.get("suppressions").strings());
  }

  private static Finding finding(Json json) {
    long allocated = json.get("alloc_line").countOrZero();
    return new Finding(
        named(FindingKind.values(), json.get("kind")),
        named(Severity.values(), json.get("severity")),
        Boolean.TRUE.equals(json.get("assumed").value()),
        json.get("message").string(),
        call(json, ""),
        json.get("other_line").isNull() ? null : call(json, "other_"),
        json.get("buffer").optionalString(),
        json.get("offset").isNull()
            ? null
            : new Finding.Range(json.get("offset").count(), json.get("bytes").count()),
        allocated == 0
            ? null
            : new Finding.Allocation(
                json.get("alloc_bytes").count(),
                new Call(
                    "alloc", allocated, allocated, null, null, json.get("alloc_site").strings())),
        json.get("fix").optionalString(),
        json.get("count").count());
  }

  private static Call call(Json json, String prefix) {
    long line = json.get(prefix + "line").count();
    Json first = json.get(prefix + "first_line");
    return new Call(
        json.get(prefix + "action").string(),
        line,
        first.isNull() ? line : first.count(),
        json.get(prefix + "name").optionalString(),
        json.get(prefix + "stream").optionalString(),
        json.get(prefix + "site").strings());
  }

  private static <T> T named(T[] constants, Json name) {
    return Arrays.stream(constants)
        .filter(each -> each.toString().equals(name.string()))
        .findFirst()
        .orElseThrow(() -> name.refusal("one of " + Arrays.toString(constants)));
  }
}
