package dev.weir.cli;

import dev.weir.report.JsonReport;
import dev.weir.report.Report;
import dev.weir.report.Sources;
import dev.weir.report.TextReport;
import dev.weir.run.RunDirectory;
import dev.weir.run.RunInfo;
import dev.weir.run.SharedRun;
import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.text.Ranks;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code weir check}. One unreadable path does not keep the others from being reported. */
@Command(
    name = "check",
    description = "Checks trace files, run directories, or standard input.",
    footer = {
      "",
      "Examples:",
      "  weir check trace.jsonl.gz",
      "  weir check --format json weir-out/*",
      "  my-tool | weir check -"
    })
final class CheckCommand implements Callable<Integer> {
  enum Format {
    TEXT,
    JSON
  }

  @Mixin final SharedOptions shared = new SharedOptions();

  @Option(names = "--format", paramLabel = "FORMAT", description = "text (the default) or json.")
  Format format = Format.TEXT;

  @Parameters(
      paramLabel = "PATH",
      arity = "1..*",
      description = "A trace, plain or gzip; a directory of them; or -.")
  List<String> paths = new ArrayList<>();

  private final Console console;
  private final List<CheckedTrace> traces = new ArrayList<>();
  private final List<String> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final Map<String, Sources> sources = new HashMap<>();
  private final Set<Path> entered = new HashSet<>();
  private Suppressions suppressions = Suppressions.NONE;

  CheckCommand(Console console) {
    this.console = console;
  }

  /**
   * The command, if the arguments are {@code check} with only paths, {@code --strict} and {@code
   * --format}. Starting picocli takes as long as checking 300,000 events, so the usual call does
   * not.
   */
  static @Nullable CheckCommand ifPlain(String[] arguments, Console console) {
    var command = new CheckCommand(console);
    boolean formatted = false;
    for (int i = 1; i < arguments.length; i++) {
      String word = arguments[i];
      if (word.equals("--strict") && !command.shared.strict) {
        command.shared.strict = true;
      } else if (word.equals("--format")
          && !formatted
          && i + 1 < arguments.length
          && List.of("json", "text").contains(arguments[i + 1])) {
        formatted = true;
        command.format = arguments[++i].equals("json") ? Format.JSON : Format.TEXT;
      } else if (word.equals("-") || !word.startsWith("-")) {
        command.paths.add(word);
      } else {
        return null;
      }
    }
    return !command.paths.isEmpty() && arguments[0].equals("check") ? command : null;
  }

  @Override
  public Integer call() throws IOException {
    suppressions = shared.suppressions();
    for (String path : paths) {
      try {
        check(path);
      } catch (IOException failure) {
        unreadable.add(Console.describe(failure));
      }
    }
    var report = new Report(traces, warnings, unreadable);
    if (!traces.isEmpty()) {
      print(report);
    }
    unreadable.forEach(console::say);
    return Exit.of(report, shared.strict, false);
  }

  private void print(Report report) throws IOException {
    if (format == Format.JSON) {
      JsonReport.write(report, console.out());
    } else {
      new TextReport(
              shared.terminal(console.outShowsColour()),
              trace -> Objects.requireNonNull(sources.get(trace.file())))
          .print(report, console.out());
    }
    console.out().flush();
  }

  private void check(String name) throws IOException {
    if (name.equals("-")) {
      check(console.in(), name, null, near(Path.of("")));
      return;
    }
    Path path = Path.of(name);
    if (Files.isDirectory(path)) {
      if (!checkDirectory(path)) {
        throw new IOException(path + ": holds no trace (*.jsonl or *.jsonl.gz)");
      }
    } else {
      try (InputStream in = Files.newInputStream(path)) {
        check(in, name, null, near(path.resolveSibling("")));
      }
    }
  }

  /** Checks a run, or a plain folder and every folder under it. Says whether it met a trace. */
  private boolean checkDirectory(Path root) throws IOException {
    Optional<RunInfo> run = RunDirectory.readInfo(root);
    Sources quoted =
        run.isPresent()
            ? new Sources(shared.sourcesBefore(run.get().sources()), run.get().started())
            : near(root);
    if (run.isPresent() && !run.get().ranToItsEnd()) {
      warnings.add(
          root + " is a run that has not come to its end; its status is " + run.get().status());
    }
    List<Integer> unended = run.isPresent() ? SharedRun.unended(root, run.get()) : List.of();
    if (!unended.isEmpty()) {
      warnings.add(root + " has no end of " + Ranks.spell(unended));
    }
    List<RunDirectory.StoredTrace> stored = RunDirectory.traces(root);
    for (RunDirectory.StoredTrace trace : stored) {
      try (InputStream in = Files.newInputStream(trace.file())) {
        check(in, trace.file().toString(), trace.rank(), quoted);
      } catch (IOException failure) {
        unreadable.add(Console.describe(failure));
      }
    }
    boolean met = !stored.isEmpty();
    entered.add(root.toRealPath());
    for (Path folder : run.isPresent() ? List.<Path>of() : RunDirectory.otherFolders(root)) {
      met |= !entered.contains(folder.toRealPath()) && checkDirectory(folder);
    }
    return met;
  }

  private void check(InputStream in, String name, @Nullable Integer rank, Sources quoted)
      throws IOException {
    try {
      traces.add(CheckedTrace.of(name, new Sanitizer(suppressions, _ -> {}).check(in, name), rank));
    } catch (OutOfMemoryError full) {
      throw new IOException(name + ": " + Main.OUT_OF_MEMORY, full);
    }
    sources.put(name, quoted);
  }

  private Sources near(Path folder) throws IOException {
    return new Sources(
        shared.sourcesBefore(List.of(folder.toAbsolutePath(), Path.of("").toAbsolutePath())),
        Instant.MAX);
  }
}
