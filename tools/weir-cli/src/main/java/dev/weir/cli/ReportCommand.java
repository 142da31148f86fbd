package dev.weir.cli;

import dev.weir.base.json.JsonWriter;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.result.Assessment;
import dev.weir.report.Sarif;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.report.page.Page;
import dev.weir.report.timeline.Perfetto;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.load.ComparedRuns;
import dev.weir.results.load.ReportInput;
import dev.weir.results.load.ResultsLoader;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code weir report}. */
@Command(
    name = "report",
    description =
        "Turns a trace, a run or two runs into one HTML page, or exports SARIF or a Perfetto timeline.",
    footer = {
      "",
      "Examples:",
      "  weir report --out race.html trace.jsonl",
      "  weir report weir-out/good weir-out/bad",
      "  weir report --as sarif --out weir.sarif weir-out/run",
      "  weir report --as perfetto weir-out/run"
    })
final class ReportCommand implements Callable<Integer> {
  enum ReportKind {
    HTML("weir-report.html"),
    SARIF("weir-report.sarif"),
    PERFETTO("weir-timeline.json");

    final String defaultFile;

    ReportKind(String defaultFile) {
      this.defaultFile = defaultFile;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Mixin final FindingFlags findingFlags = new FindingFlags();
  @Mixin final TensorSelectionFlags selection = new TensorSelectionFlags();
  @Mixin final ToleranceFlags tolerance = new ToleranceFlags();

  @Option(
      names = "--as",
      paramLabel = "KIND",
      description =
          "html, sarif or perfetto. Default: sarif if --out ends in .sarif, and otherwise html.")
  @Nullable ReportKind kind;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      description =
          "The file to write, or - for standard output. Default: weir-report.html, weir-report.sarif or weir-timeline.json.")
  @Nullable Path out;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "The format of the summary line: text (the default) or json.")
  OutputFormat format = OutputFormat.TEXT;

  @Parameters(
      index = "0",
      paramLabel = "RUN",
      description =
          "A run, a trace or a folder of traces; of two, the one that is known to be right.")
  Path first = Path.of("");

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "OTHER_RUN",
      description = "A run to compare it with, or anything that `weir diff` reads.")
  @Nullable Path second;

  private final Console console;

  ReportCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    ReportKind chosen = chooseKind();
    List<Path> inputs = second == null ? List.of(first) : List.of(first, second);
    for (Path input : inputs) {
      if (input.toString().equals("-")
          || (Files.exists(input) && !Files.isRegularFile(input) && !Files.isDirectory(input))) {
        throw new IOException(input + ": a report reads its input twice, so it needs a file");
      }
    }
    if (second != null && chosen != ReportKind.HTML) {
      throw new IOException(
          "only the HTML report compares two runs; SARIF and Perfetto take one run");
    }

    ReportInput input = load();
    input.warnings().forEach(this::warn);
    AtomicFile.ContentWriter contents =
        switch (chosen) {
          case HTML ->
              new Page(second == null ? input.withDump(first) : input, input.warnings())::write;
          case SARIF -> new Sarif(input.runs().getFirst())::write;
          case PERFETTO ->
              new Perfetto(input.runs().getFirst().checks().traces(), this::warn)::write;
        };
    Path file = Objects.requireNonNullElse(out, Path.of(chosen.defaultFile));
    CheckResults all = input.combinedChecks();
    ComparedRuns compared = input.compared();
    if (file.toString().equals("-")) {
      contents.writeTo(console.out());
    } else {
      ReportFile.write(file, inputs, contents);
      printSummary(file, all, compared);
    }

    all.unreadable().forEach(console::printMessage);
    input.runs().forEach(run -> TextReport.failures(run.checks()).forEach(console::printMessage));
    if (compared != null) {
      UnreadMessages.unverified(compared.comparison(), false).forEach(console::printMessage);
    }
    return ExitCodes.of(input, tolerance.allowRoundOff, findingFlags.strict);
  }

  private ReportKind chooseKind() {
    if (kind != null) {
      return kind;
    }
    boolean namedSarif = out != null && out.toString().matches("(?s).*\\.sarif(\\.json)?");
    return namedSarif ? ReportKind.SARIF : ReportKind.HTML;
  }

  private ReportInput load() throws IOException {
    // --suppress and --source are about findings, which tensor files do not have.
    boolean onlyTensors =
        second != null && !ResultsLoader.isTraced(first) && !ResultsLoader.isTraced(second);
    var loader =
        new ResultsLoader(
            onlyTensors ? SuppressionSet.NONE : findingFlags.suppressions(),
            onlyTensors ? List.of() : findingFlags.extraSources(),
            console::printMessage);
    return second == null
        ? ReportInput.of(loader.load(first))
        : loader.loadPair(
            first,
            second,
            (expected, actual) -> tolerance.readAndCompare(expected, actual, selection, console));
  }

  private void warn(String message) {
    console.printMessage("warning: " + message);
  }

  private void printSummary(Path file, CheckResults all, @Nullable ComparedRuns compared) {
    String verdict = compared == null ? null : compared.comparison().verdict().toString();
    Assessment assessment = compared == null ? null : compared.comparison().assessment();
    String conclusion = assessment == null ? null : assessment.conclusion().toString();
    if (format == OutputFormat.JSON) {
      JsonWriter.write(
          new JsonWriter.Members()
              .put("file", file.toString())
              .put("errors", all.count(Severity.ERROR))
              .put("warnings", all.count(Severity.WARNING))
              .putIfNotNull("verdict", verdict)
              .putIfNotNull("assessment", conclusion)
              .putIfNotNull("unreadable", all.unreadable().isEmpty() ? null : all.unreadable())
              .put("failed", all.failed()),
          console.out());
    } else {
      console
          .out()
          .println(
              Terminal.escape(
                  "wrote %s: %s%s"
                      .formatted(
                          file,
                          TextReport.counts(all, MergedFinding.of(all.traces())),
                          (all.unreadable().isEmpty() ? "" : "; not wholly checked")
                              + (verdict == null ? "" : "; the two sides are " + verdict)
                              + (conclusion == null || conclusion.equals(verdict)
                                  ? ""
                                  : ", assessed as " + conclusion))));
    }
  }
}
