package dev.weir.cli;

import dev.weir.base.file.RunLayout;
import dev.weir.report.SourceLocator;
import dev.weir.report.TextReport;
import dev.weir.report.page.Page;
import dev.weir.report.timeline.LiveSamples;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.load.ReportInput;
import dev.weir.results.load.ResultsLoader;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.JobMatch;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.run.RunRecorder;
import dev.weir.results.run.SourceRoots;
import dev.weir.run.RunOptions;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import java.io.IOException;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code weir run}. The program keeps the standard streams, so Weir prints only to standard error.
 */
@Command(
    name = "run",
    description = "Runs a program under the sanitizer, and reports its races and lifetime errors.",
    customSynopsis = {
      "weir run [OPTIONS] Program.java [ARGS...]",
      "       weir run [OPTIONS] -- COMMAND..."
    },
    footer = {
      "",
      "Examples:",
      "  weir run examples/Pipeline.java",
      "  weir run -- ./any-opencl-program",
      "  weir run --virtual-gpus 2 -- python train.py",
      "  weir run --dump 1,2 -- python train.py",
      "  weir run -n 4 examples/DataParallel.java",
      "  weir run --out good --dump 1,2 examples/Train.java",
      "  weir run --strict --timeout 60 -- ./mvnw test"
    })
final class RunCommand implements Callable<Integer> {

  @Mixin final RunFlags flags = new RunFlags();

  @Option(
      names = "--keep-deadlocked",
      description =
          "When the ranks are deadlocked, say so but leave them running, so that a debugger can attach.")
  boolean keepDeadlocked;

  private final Console console;
  private final LiveSamples samples = new LiveSamples();

  RunCommand(Console console) {
    this.console = console;
  }

  /**
   * Parses {@code run} with no options but {@code --strict}, {@code --out} and {@code -n}, and
   * returns null for any other arguments; see {@link CheckCommand#parseWithoutPicocli}.
   */
  static @Nullable RunCommand parseWithoutPicocli(String[] arguments, Console console) {
    var rest = new ArrayDeque<>(List.of(arguments));
    if (!"run".equals(rest.poll())) {
      return null;
    }
    var command = new RunCommand(console);
    while (!rest.isEmpty() && rest.element().startsWith("-")) {
      String option = rest.remove();
      if (option.equals("--")) {
        break;
      }
      if (!command.takePlainOption(option, rest)) {
        return null;
      }
    }
    command.flags.words.addAll(rest);
    return rest.isEmpty() ? null : command;
  }

  /** Returns false for whatever picocli might reject, so that every message is picocli's. */
  private boolean takePlainOption(String option, Queue<String> rest) {
    if (option.equals("--strict") && !flags.findingFlags.strict) {
      flags.findingFlags.strict = true;
      return true;
    }
    String value = option.startsWith("--out=") ? option.substring("--out=".length()) : rest.poll();
    if (value == null || value.isEmpty() || value.startsWith("-")) {
      return false;
    }
    try {
      if ((option.equals("--out") || option.startsWith("--out=")) && flags.out == null) {
        flags.out = Path.of(value);
        return true;
      }
      if (option.equals("-n") && flags.workers.count == null) {
        flags.workers.count = Integer.valueOf(value);
        return true;
      }
      return false;
    } catch (InvalidPathException | NumberFormatException _) {
      return false;
    }
  }

  @Override
  public Integer call() throws IOException {
    TargetCommand program = flags.program();
    RunOptions options = flags.options(console, keepDeadlocked);
    RunRecorder recorder =
        RunRecorder.open(
            flags.out,
            RunFlags.DEFAULT_PARENT,
            program.words(),
            flags.sourceFolders(program),
            flags.workers.count,
            flags.virtualGpus.countOrZero(),
            System.getenv());
    var session = new RunSession(program, recorder.directory(), options, console::printMessage);
    // Of the Weirs that share a directory only one writes the page, from every rank's files.
    if (!recorder.directory().isShared()) {
      session.observeTraces(samples::observerOf);
    }
    ReportPageWriter.warmUp();
    return Interruptible.run(session::interrupt, () -> runAndReport(session, recorder, options));
  }

  private int runAndReport(RunSession session, RunRecorder recorder, RunOptions options)
      throws IOException {
    RunOutcome outcome = session.execute();
    ExitStatus exit = outcome.exitStatus();
    CheckResults own = outcome.toResults(recorder.messagePrefix());
    boolean willFail = ExitCodes.of(own, flags.findingFlags.strict) != ExitCodes.CLEAN;
    Path root = recorder.directory().root();

    List<MergedFinding> findings;
    JobMatch match;
    try {
      findings = recorder.store(exit, own, willFail, session::isInterrupted);
      match =
          recorder.matchCollectives(exit, willFail, options.suppressions(), session::isInterrupted);
    } catch (IOException failure) {
      print(outcome, own, MergedFinding.of(own.traces()), recorder);
      throw new IOException(
          "the findings cannot be stored in " + root + ": " + FailureMessages.describe(failure),
          failure);
    }
    CheckResults results = match.reportFor(own);
    if (match instanceof JobMatch.Done) {
      findings = MergedFinding.of(results.traces());
    }
    boolean pending = match instanceof JobMatch.Pending;
    if (pending && ExitCodes.of(own, true) == ExitCodes.CLEAN) {
      // "No findings" would pass for the verdict on a job whose collectives are not matched yet.
      printNotes(outcome, recorder);
    } else {
      print(outcome, results, findings, recorder);
    }
    if (pending) {
      console.printMessage(
          recorder.messagePrefix()
              + "another rank matches the collectives, and reports on the job");
    }

    int exitCode = ExitCodes.of(results, flags.findingFlags.strict);
    if (match.writesPage() && writePage(recorder) && !findings.isEmpty()) {
      console.printMessage("the findings are drawn in " + root.resolve(RunLayout.PAGE));
    }
    if (recorder.isFirstRank() || exitCode != ExitCodes.CLEAN) {
      console.printMessage("the run is kept in " + root);
    }
    return exitCode;
  }

  private void print(
      RunOutcome outcome,
      CheckResults results,
      List<MergedFinding> findings,
      RunRecorder recorder) {
    printNotes(outcome, recorder);
    var sources = new SourceLocator(recorder.info().sourceRoots());
    new TextReport(flags.findingFlags.terminal(console.errShowsColour()), _ -> sources)
        .print(results, findings, recorder::claimPrinting, console.err());
    results.unreadable().forEach(console::printMessage);
    console.err().flush();
  }

  private void printNotes(RunOutcome outcome, RunRecorder recorder) {
    String prefix = recorder.messagePrefix();
    outcome.exitStatus().describe().forEach(line -> console.printMessage(prefix + line));
    outcome.notes().forEach(note -> console.printMessage(prefix + note));
    if (recorder.isFirstRank()) {
      recorder.info().virtualGpuNote().ifPresent(console::printMessage);
    }
  }

  /**
   * Of ranks that share a run directory, only one that sees the whole run ended writes the page.
   */
  private boolean writePage(RunRecorder recorder) throws IOException {
    Optional<RunInfo> ended = recorder.infoIfEnded();
    Path root = recorder.directory().root();
    SourceRoots sources = recorder.info().sourceRoots();
    return ended.isPresent()
        && ReportPageWriter.tryWrite(
            root,
            () ->
                new Page(
                    ReportInput.of(ResultsLoader.loadRecorded(root, ended.get(), sources))
                        .withDump(root),
                    List.of(),
                    samples),
            console);
  }
}
