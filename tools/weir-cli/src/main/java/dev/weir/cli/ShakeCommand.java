package dev.weir.cli;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.ReadProgress;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.source.TensorSet;
import dev.weir.report.JsonReport;
import dev.weir.report.Report;
import dev.weir.report.ShakeReport;
import dev.weir.report.SourceLocator;
import dev.weir.report.Subject;
import dev.weir.report.page.ComparedRuns;
import dev.weir.report.page.Page;
import dev.weir.results.AtomicFile;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import dev.weir.run.shake.Change;
import dev.weir.run.shake.OutputFilter;
import dev.weir.run.shake.ScheduleSearch;
import dev.weir.run.shake.ShakeResult;
import dev.weir.run.shake.TrialRunner;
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
 * {@code weir shake}. The program's own output is kept in files, so the verdict has standard
 * output.
 */
@Command(
    name = "shake",
    description =
        "Reruns a program under other schedules that its own waits allow, and shows what changes.",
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
      "  weir shake --runs 100 -- ./any-opencl-program",
      "  weir shake --seed 3 --dump 1-5 --dump-kernels Program.java"
    })
final class ShakeCommand implements Callable<Integer> {
  private static final int MOST_RUNS = 1_000_000;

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
      names = "--ignore",
      paramLabel = "REGEX",
      description = "Do not compare output that matches, within a line. May be repeated.")
  List<String> ignored = new ArrayList<>();

  @Option(
      names = "--keep-timings",
      description =
          "Make no slowed run, so that a timing which program order repeats is compared too.")
  boolean keepTimings;

  @Option(names = "--format", paramLabel = "FORMAT", description = "text (the default) or json.")
  Format format = Format.TEXT;

  private final Console console;

  ShakeCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    if (runs != null && (runs < 1 || runs > MOST_RUNS)) {
      throw new IOException("--runs must be from 1 to " + MOST_RUNS + ", and is " + runs);
    }
    if (seed != null && (seed < 1 || seed > Long.MAX_VALUE - MOST_RUNS)) {
      throw new IOException(
          "--seed must be from 1 to " + (Long.MAX_VALUE - MOST_RUNS) + ", and is " + seed);
    }
    if (LauncherEnvironment.statedCount(System.getenv()).orElse(1) > 1
        && flags.workers.count == null) {
      throw new IOException(
          "each rank would be shaken by itself; put the launcher inside, as in `weir shake -- mpirun ...`, or use -n");
    }
    var plan =
        new ScheduleSearch.Options(
            runs == null && seed != null ? Integer.valueOf(1) : runs,
            Objects.requireNonNullElse(seed, 1L),
            new OutputFilter(!keepTimings, patterns()),
            flags.dump.settings().isOn());
    flags.dump.turnOn();
    TargetCommand program = flags.program();
    RunSession.Options options = flags.options(program, console);
    RunInfo info = flags.info(program, Objects.requireNonNullElse(flags.workers.count, 1), null);
    Path root =
        flags.out == null
            ? RunDirectory.newFolderUnder(RunFlags.USUAL_PARENT, info)
            : RunDirectory.requireEmptyFolder(flags.out);
    var trials =
        new TrialRunner(
            program,
            options,
            info,
            root,
            console.in(),
            (outcome, out) -> JsonReport.write(Report.of(outcome), out));
    return Interruptible.run(trials::interrupt, () -> shake(trials, plan, root, info));
  }

  private int shake(TrialRunner trials, ScheduleSearch.Options plan, Path root, RunInfo info)
      throws IOException {
    ShakeResult shaken;
    try (trials;
        var status = new StatusLine(console)) {
      shaken = ScheduleSearch.of(trials, plan, status::show);
    }
    var sources = new SourceLocator(info.sources(), info.started());
    var report = new ShakeReport(shaken, sources);
    if (shaken.stopped() != null) {
      report.whyStopped().forEach(console::say);
    } else {
      if (format == Format.JSON) {
        report.json(console.out());
      } else {
        report.text(flags.shared.terminal(console.outShowsColour()), console.out());
      }
      console.out().flush();
      if (!shaken.inOrder().outcome().exitStatus().succeeded()) {
        shaken.inOrder().lastWords().forEach(line -> console.say("  | " + line));
      }
      AtomicFile.replace(root.resolve("shake.json"), report::json);
      var _ = ReportPageWriter.leave(root, () -> pageOf(shaken, report), console);
    }
    console.say("the runs are kept in " + root);
    if (shaken.proof() != null) {
      return Exit.FINDINGS;
    }
    if (shaken.stopped() != null || !shaken.inOrder().outcome().exitStatus().succeeded()) {
      return Exit.PROGRAM_FAILED;
    }
    return flags.shared.strict && report.hasDoubts() ? Exit.FINDINGS : Exit.CLEAN;
  }

  private List<Pattern> patterns() throws IOException {
    try {
      return ignored.stream().map(Pattern::compile).toList();
    } catch (PatternSyntaxException broken) {
      throw new IOException(
          "--ignore " + broken.getPattern() + ": " + broken.getDescription(), broken);
    }
  }

  private Page pageOf(ShakeResult shaken, ShakeReport report) throws IOException {
    var reader = new Subjects(flags.shared, console);
    Subject inOrder = reader.read(shaken.inOrder().folder().toString());
    ShakeResult.Proof proof = shaken.proof();
    if (proof == null || !(proof.change() instanceof Change.Tensor)) {
      return new Page(List.of(inOrder), null, report.summary());
    }
    Path changed = proof.trial().folder();
    var judge =
        new RunComparer(
            CompareOptions.STANDARD,
            Runtime.getRuntime().availableProcessors(),
            new ReadProgress());
    return new Page(
        List.of(inOrder, reader.read(changed.toString())),
        proof.trial().hasDumps()
            ? new ComparedRuns(
                shaken.inOrder().folder(),
                changed,
                judge.compare(TensorSet.read(shaken.inOrder().folder()), TensorSet.read(changed)))
            : null,
        report.summary());
  }
}
