package dev.weir.cli;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.json.JsonWriter;
import dev.weir.diff.compare.Comparison;
import dev.weir.diff.compare.UnreadMessages;
import dev.weir.dump.format.DumpLayout;
import dev.weir.report.Report;
import dev.weir.report.Sarif;
import dev.weir.report.Subject;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.report.page.ComparedRuns;
import dev.weir.report.page.Page;
import dev.weir.report.timeline.Perfetto;
import dev.weir.results.AtomicFile;
import dev.weir.results.check.MergedFinding;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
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
  enum Kind {
    HTML("weir-report.html"),
    SARIF("weir-report.sarif"),
    PERFETTO("weir-timeline.json");

    final String usualFile;

    Kind(String usualFile) {
      this.usualFile = usualFile;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  @Mixin final SharedOptions shared = new SharedOptions();
  @Mixin final TensorSelectionOptions choice = new TensorSelectionOptions();
  @Mixin final ToleranceFlags tolerance = new ToleranceFlags();

  @Option(
      names = "--as",
      paramLabel = "KIND",
      description = "html, sarif or perfetto. Default: sarif if --out ends so, and otherwise html.")
  @Nullable Kind kind;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      description =
          "The file to write, or - for standard output. Default: weir-report.html, weir-report.sarif or weir-timeline.json.")
  @Nullable Path out;

  @Option(
      names = "--format",
      paramLabel = "FORMAT",
      description = "How to say what was written: text (the default) or json.")
  Format format = Format.TEXT;

  @Parameters(
      index = "0",
      paramLabel = "RUN",
      description = "A run, a trace or a folder of traces; of two, the one taken to be right.")
  Path first = Path.of("");

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "OTHER_RUN",
      description = "A run to compare it with, or anything that `weir diff` reads.")
  @Nullable Path second;

  private final Console console;
  private final List<Subject> subjects = new ArrayList<>();
  private @Nullable ComparedRuns compared;

  ReportCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    Kind chosen =
        kind != null
            ? kind
            : out != null && out.toString().matches("(?s).*\\.sarif(\\.json)?")
                ? Kind.SARIF
                : Kind.HTML;
    Path file = Objects.requireNonNullElse(out, Path.of(chosen.usualFile));
    for (Path side : sides()) {
      if (side.toString().equals("-")
          || (Files.exists(side) && !Files.isRegularFile(side) && !Files.isDirectory(side))) {
        throw new IOException(side + ": a report reads its input twice, so it needs a file");
      }
    }
    if (second != null && chosen != Kind.HTML) {
      throw new IOException("only a page compares two runs; give one for SARIF or Perfetto");
    }
    List<String> notes = read();
    AtomicFile.ContentWriter contents =
        switch (chosen) {
          case HTML -> new Page(subjects, compared, notes)::write;
          case SARIF -> new Sarif(subjects.getFirst())::write;
          case PERFETTO ->
              new Perfetto(
                      subjects.getFirst().report().traces(),
                      each -> console.say("warning: " + each))
                  ::write;
        };
    Report all =
        Report.joining(
            Stream.concat(
                    subjects.stream().map(Subject::report),
                    Stream.of(new Report(List.of(), notes, List.of())))
                .toList());
    if (file.toString().equals("-")) {
      contents.writeTo(console.out());
    } else {
      requireWritable(file);
      AtomicFile.replace(file, contents, PrivateFiles.shared(file));
      announce(file, all);
    }
    all.unreadable().forEach(console::say);
    mishaps().forEach(console::say);
    int exit = Exit.of(all, shared.strict);
    if (compared == null) {
      return exit;
    }
    UnreadMessages.doubts(compared.comparison(), false).forEach(console::say);
    return worseOf(exit, compared.comparison());
  }

  /** The exit code that both halves deserve, in the order that holds for every command. */
  private int worseOf(int ofTraces, Comparison comparison) {
    int ofTensors = DiffCommand.exitOf(comparison, shared.strict);
    boolean onlyWarned = comparison.verdict().agrees();
    return ofTraces == Exit.BAD_INPUT || (onlyWarned && ofTraces != Exit.CLEAN)
        ? ofTraces
        : ofTensors;
  }

  private List<Path> sides() {
    return second == null ? List.of(first) : List.of(first, second);
  }

  private List<String> mishaps() {
    return subjects.stream().flatMap(subject -> subject.mishaps().stream()).toList();
  }

  /** Gives what the page should say first. */
  private List<String> read() throws IOException {
    var reader = new Subjects(shared, console);
    if (second == null) {
      if (first.toString().matches("(?s).*\\.(np[yz]|safetensors|pth?|ckpt)")) {
        throw new IOException(
            first
                + ": holds tensors and no trace; give a second to compare it with, or use `weir show`");
      }
      subjects.add(reader.read(first.toString()));
      return List.of();
    }
    boolean undumped = true;
    for (Path side : List.of(first, second)) {
      Subject subject = reader.readIfTraced(side);
      if (subject != null) {
        subjects.add(subject);
      }
      undumped &= subject != null && DumpLayout.places(side).isEmpty();
    }
    if (undumped) {
      String note =
          "no tensors were compared, since that needs two runs that were made with --dump";
      console.say("warning: " + note);
      return List.of(note);
    }
    compared = new ComparedRuns(first, second, tolerance.compare(first, second, choice, console));
    return List.of();
  }

  private void requireWritable(Path file) throws IOException {
    Path folder = file.toAbsolutePath().resolveSibling("");
    if (!Files.isDirectory(folder)) {
      throw new IOException(file + ": its folder does not exist");
    }
    if (!Files.exists(file)) {
      return;
    }
    if (!Files.isRegularFile(file)) {
      throw new IOException(file + ": is no plain file, so a report cannot take its place");
    }
    boolean isReport =
        file.getFileName().toString().matches("(?s).*\\.(html|sarif)|weir-timeline\\.json");
    for (Path input : sides()) {
      if (Files.isSameFile(input, file)
          || (!isReport && file.toRealPath().startsWith(input.toRealPath()))) {
        throw new IOException(file + ": is what the report is made from; choose another --out");
      }
    }
  }

  private void announce(Path file, Report all) {
    String verdict = compared == null ? null : compared.comparison().verdict().toString();
    if (format == Format.JSON) {
      JsonWriter.write(
          new JsonWriter.Members()
              .put("file", file.toString())
              .put("errors", all.count(Severity.ERROR))
              .put("warnings", all.count(Severity.WARNING))
              .putIfNotNull("verdict", verdict)
              .putIfNotNull("unreadable", all.unreadable().isEmpty() ? null : all.unreadable())
              .put("failed", all.failed()),
          console.out());
    } else {
      console
          .out()
          .println(
              Terminal.safe(
                  "wrote %s: %s%s"
                      .formatted(
                          file,
                          TextReport.counts(all, MergedFinding.of(all.traces())),
                          (all.unreadable().isEmpty() ? "" : "; not wholly checked")
                              + (verdict == null ? "" : "; the two sides are " + verdict))));
    }
  }
}
