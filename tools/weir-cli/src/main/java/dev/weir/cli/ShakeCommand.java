package dev.weir.cli;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.report.ShakeReport;
import dev.weir.report.SourceLocator;
import dev.weir.report.page.Page;
import dev.weir.results.AtomicFile;
import dev.weir.results.load.ResultsLoader;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.results.shake.ShakeResult;
import dev.weir.run.RunOptions;
import dev.weir.run.TargetCommand;
import dev.weir.run.shake.OutputFilter;
import dev.weir.run.shake.ProcessTrialRunner;
import dev.weir.run.shake.ScheduleSearch;
import dev.weir.run.shake.SearchOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/**
 * {@code weir shake}. The program's own output is kept in files, so the verdict is printed to
 * standard output.
 */
@Command(
    name = "shake",
    description =
        "Reruns a program under other schedules that its synchronization allows, and shows what changes.",
    customSynopsis = {
      "weir shake [OPTIONS] Program.java [ARGS...]",
      "       weir shake [OPTIONS] -- COMMAND..."
    },
    exitCodeList = {
      "0:stable (findings and warnings allowed, unless --strict)",
      "1:unstable",
      "2:bad usage, or no command could be held back",
      "3:the program fails in program order too, or there is no verdict"
    },
    footer = {
      "",
      "Examples:",
      "  weir shake examples/MissingWait.java",
      "  weir shake --virtual-gpus 1 -- python train.py",
      "  weir shake --runs 100 -- ./any-opencl-program",
      "  weir shake --seed 3 --dump 1-5 --dump-kernels Program.java"
    })
final class ShakeCommand implements Callable<Integer> {
  private static final int MAX_RUNS = 1_000_000;
  private static final int MAX_CONFIRMATIONS = 100;

  @Mixin final RunFlags flags = new RunFlags();

  @Option(
      names = "--runs",
      paramLabel = "N",
      description = "How many schedules to try. Default: 8, or more where there are many races.")
  @Nullable Integer runs;

  @Option(
      names = "--seed",
      paramLabel = "SEED",
      description = "Replay this schedule. With --runs, start from it.")
  @Nullable Long seed;

  @Option(
      names = "--confirm",
      paramLabel = "N",
      description =
          "How often a change must recur before it is reported. Default: 3 if a race explains it, or else 5.")
  @Nullable Integer confirmations;

  @Option(
      names = "--ignore",
      paramLabel = "REGEX",
      description = "Do not compare output that matches, within a line. May be repeated.")
  List<String> ignored = new ArrayList<>();

  @Option(
      names = "--keep-timings",
      description =
          "Compare timings too, if program order repeats them. No slowed run is made to detect them.")
  boolean keepTimings;

  @Option(names = "--format", paramLabel = "FORMAT", description = "text (the default) or json.")
  OutputFormat format = OutputFormat.TEXT;

  private final Console console;

  ShakeCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    validate();
    var search =
        new SearchOptions(
            runs == null && seed != null ? Integer.valueOf(1) : runs,
            Objects.requireNonNullElse(seed, 1L),
            new OutputFilter(!keepTimings, patterns()),
            flags.dump.settings().isEnabled(),
            confirmations);
    if (canDump()) {
      flags.dump.turnOn();
    } else if (search.wantsDumps()) {
      throw new IOException(
          "on virtual GPUs, a shake needs PyTorch's trace to know when a tensor can be dumped; leave out --no-torch-trace, or the dump options");
    }
    TargetCommand program = flags.program();
    RunOptions options = flags.options(console, false);
    RunInfo info =
        RunInfo.starting(
            program.words(),
            flags.sourceFolders(program),
            options.ranks(),
            null,
            flags.virtualGpus.countOrZero());
    Path root =
        flags.out == null
            ? RunDirectory.newFolderUnder(RunFlags.DEFAULT_PARENT, info)
            : RunDirectory.requireEmptyFolder(flags.out);
    var trials = new ProcessTrialRunner(program, options, info, root, console.in());
    return Interruptible.run(
        trials::interrupt,
        () -> {
          ShakeResult result;
          try (trials;
              var status = new StatusLine(console)) {
            result = ScheduleSearch.run(trials, options.hooks(), search, status::show);
          }
          return report(result, options, root, info);
        });
  }

  private boolean canDump() {
    return flags.virtualGpus.count == null || !flags.noTorchTrace;
  }

  private int report(ShakeResult result, RunOptions options, Path root, RunInfo info)
      throws IOException {
    var report = new ShakeReport(result, new SourceLocator(info.sourceRoots()));
    boolean programOrderFailed = !result.programOrder().exitStatus().succeeded();
    if (result.stopped() != null) {
      report.whyStopped().forEach(console::printMessage);
    } else {
      if (format == OutputFormat.JSON) {
        report.json(console.out());
      } else {
        report.text(flags.findingFlags.terminal(console.outShowsColour()), console.out());
      }
      console.out().flush();
      if (programOrderFailed) {
        result.programOrder().stderrTail().forEach(line -> console.printMessage("  | " + line));
      }
      AtomicFile.replace(root.resolve("shake.json"), report::json);
      var loader = new ResultsLoader(options.suppressions(), List.of(), console::printMessage);
      var _ =
          ReportPageWriter.tryWrite(
              root, () -> new Page(loader.loadShake(result), report.summary()), console);
    }
    info.virtualGpuNote().ifPresent(console::printMessage);
    console.printMessage("the runs are kept in " + root);
    if (result.counterexample() != null) {
      return ExitCodes.FINDINGS;
    }
    if (result.stopped() != null || programOrderFailed) {
      return ExitCodes.PROGRAM_FAILED;
    }
    return flags.findingFlags.strict && report.hasFindingsOrWarnings()
        ? ExitCodes.FINDINGS
        : ExitCodes.CLEAN;
  }

  private void validate() throws IOException {
    if (runs != null && (runs < 1 || runs > MAX_RUNS)) {
      throw new IOException("--runs must be from 1 to " + MAX_RUNS + ", and is " + runs);
    }
    if (confirmations != null && (confirmations < 0 || confirmations > MAX_CONFIRMATIONS)) {
      throw new IOException(
          "--confirm must be from 0 to " + MAX_CONFIRMATIONS + ", and is " + confirmations);
    }
    if (seed != null && (seed < 1 || seed > Long.MAX_VALUE - MAX_RUNS)) {
      throw new IOException(
          "--seed must be from 1 to " + (Long.MAX_VALUE - MAX_RUNS) + ", and is " + seed);
    }
    if (LauncherEnvironment.statedRankCount(System.getenv()).orElse(1) > 1
        && flags.workers.count == null) {
      throw new IOException(
          "each rank would be shaken by itself; put the launcher inside, as in `weir shake -- mpirun ...`, or use -n");
    }
  }

  private List<Pattern> patterns() throws IOException {
    try {
      return ignored.stream().map(Pattern::compile).toList();
    } catch (PatternSyntaxException invalid) {
      throw new IOException(
          "--ignore " + invalid.getPattern() + ": " + invalid.getDescription(), invalid);
    }
  }
}
