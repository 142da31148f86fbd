package dev.weir.cli;

import dev.weir.base.rank.JobId;
import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.report.JsonReport;
import dev.weir.report.Report;
import dev.weir.report.SourceLocator;
import dev.weir.report.Subject;
import dev.weir.report.TextReport;
import dev.weir.report.page.Page;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.SharedRun;
import dev.weir.results.run.StoredRun;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

/**
 * {@code weir run}. The program keeps the standard streams, so all that Weir says goes to error.
 */
@Command(
    name = "run",
    description = "Runs a program under the sanitizer.",
    customSynopsis = {
      "weir run [OPTIONS] Program.java [ARGS...]",
      "       weir run [OPTIONS] -- COMMAND..."
    },
    footer = {
      "",
      "Examples:",
      "  weir run examples/Pipeline.java",
      "  weir run -- ./any-opencl-program",
      "  weir run --dump 1,2 -- python train.py",
      "  weir run -n 4 examples/DataParallel.java",
      "  weir run --out good --dump 1,2 examples/Train.java",
      "  weir run --strict --timeout 60 -- ./mvnw test"
    })
final class RunCommand implements Callable<Integer> {
  /**
   * A launcher stops every rank when one exits with an error, so one with findings waits for the
   * rest.
   */
  private static final Duration PATIENCE_WITH_FINDINGS = Duration.ofSeconds(10);

  @Mixin final RunFlags flags = new RunFlags();

  private final Console console;

  RunCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    TargetCommand program = flags.program();
    RunSession.Options options = flags.options(program, console);
    RunSession.Workers crew = options.workers();
    Path out = flags.out;
    Map<String, String> environment = System.getenv();
    int ranks =
        crew == null
            ? LauncherEnvironment.statedCount(environment).orElse(0)
            : crew.seats().ranks();
    boolean launched = crew == null && ranks != 1;
    RunInfo info = flags.info(program, ranks, launched ? JobId.of(environment) : null);
    SharedRun part = null;
    if (launched) {
      int rank = LauncherEnvironment.of(environment);
      part =
          out == null
              ? SharedRun.joinUnder(RunFlags.USUAL_PARENT, info, rank)
              : SharedRun.join(out, info, rank);
    }
    if (launched && part == null) {
      // This rank has a folder to itself, where no other is awaited.
      info = flags.info(program, ranks, null);
    }
    RunDirectory directory =
        part != null
            ? part.directory()
            : out == null
                ? RunDirectory.createUnder(RunFlags.USUAL_PARENT, info)
                : RunDirectory.create(out, info);
    var run = new RunSession(program, directory, options, console::say);

    SharedRun joined = part;
    RunInfo started = info;
    return Interruptible.run(run::interrupt, () -> report(run, directory, joined, started));
  }

  private int report(RunSession run, RunDirectory directory, @Nullable SharedRun part, RunInfo info)
      throws IOException {
    RunSession.Outcome outcome = run.execute();
    ExitStatus ending = outcome.exitStatus();
    String who = part == null ? "" : "rank " + part.rank() + ": ";
    var report = Report.of(outcome, who);
    List<MergedFinding> findings = MergedFinding.of(report.traces());
    int exit = Exit.of(report, flags.shared.strict);
    IOException unstored = null;
    try {
      if (part == null) {
        directory.finish(ending, file -> JsonReport.write(report, file));
      } else {
        part.finish(
            ending,
            file -> JsonReport.write(report, file),
            findings.stream().map(MergedFinding::key).toList());
        boolean waits = ending.succeeded() && (exit != Exit.CLEAN || !findings.isEmpty());
        var ranks =
            part.awaitOthers(waits ? PATIENCE_WITH_FINDINGS : Duration.ZERO, run::isInterrupted);
        findings =
            findings.stream()
                .map(each -> each.withRanks(ranks.getOrDefault(each.key(), each.ranks())))
                .toList();
      }
    } catch (IOException failure) {
      unstored = failure;
    }
    ending.describe().forEach(line -> console.say(who + line));
    outcome.notes().forEach(note -> console.say(who + note));
    var sources = new SourceLocator(info.sources(), info.started());
    new TextReport(flags.shared.terminal(console.errShowsColour()), _ -> sources)
        .print(report, findings, each -> part == null || part.mayPrint(each.key()), console.err());
    report.unreadable().forEach(console::say);
    if (unstored != null) {
      throw new IOException(
          "the findings cannot be stored in "
              + directory.root()
              + ": "
              + FailureMessages.describe(unstored),
          unstored);
    }
    console.err().flush();
    // Of ranks that share the folder, one that ends when the run has ended writes the page.
    RunInfo ended = RunDirectory.readInfo(directory.root()).orElse(info);
    if (!ended.status().equals("running")) {
      boolean written =
          ReportPageWriter.leave(
              directory.root(), () -> pageOf(directory.root(), ended, sources), console);
      if (written && !findings.isEmpty()) {
        console.say("the findings are drawn in " + directory.root().resolve(ReportPageWriter.NAME));
      }
    }
    if (part == null || part.rank() == 0 || exit != Exit.CLEAN) {
      console.say("the run is kept in " + directory.root());
    }
    console.err().flush();
    return exit;
  }

  private static Page pageOf(Path root, RunInfo info, SourceLocator sources) throws IOException {
    Report report = Report.of(StoredRun.asRecorded(root, info));
    return new Page(
        List.of(new Subject(root.toString(), report, info, _ -> sources)), null, List.of());
  }
}
