package dev.weir.cli;

import dev.weir.report.Folded;
import dev.weir.report.JsonReport;
import dev.weir.report.Report;
import dev.weir.report.Sources;
import dev.weir.report.TextReport;
import dev.weir.run.Ending;
import dev.weir.run.JobId;
import dev.weir.run.Program;
import dev.weir.run.Run;
import dev.weir.run.RunDirectory;
import dev.weir.run.RunInfo;
import dev.weir.run.SharedRun;
import dev.weir.run.TorchHook;
import dev.weir.run.direction.Directions;
import dev.weir.run.direction.Statements;
import dev.weir.run.opencl.Layer;
import dev.weir.trace.process.Rank;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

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

  private static final Path USUAL_PARENT = Path.of("weir-out");

  @Mixin final SharedOptions shared = new SharedOptions();
  @Mixin final DumpFlags dump = new DumpFlags();
  @Mixin final WorkerFlags workers = new WorkerFlags();

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The run directory. Default: weir-out/<UTC time>.")
  @Nullable Path out;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      description =
          "What Device.open() opens, such as cpu, opencl or opencl:1; see `weir devices`.")
  @Nullable String device;

  @Option(
      names = "--kernel-check",
      description =
          "Run kernels one at a time, so that a crash names its kernel. On Weir's runtime, also check each for stray writes and new NaNs.")
  boolean kernelCheck;

  @Option(
      names = "--kernel-args",
      paramLabel = "FILE",
      description =
          "Take from this file which arguments an OpenCL program's kernels read and write. May be repeated.")
  List<Path> statementFiles = new ArrayList<>();

  @Option(
      names = "--no-sites",
      description =
          "Do not record where an OpenCL program makes its calls, which is most of what tracing costs it.")
  boolean noSites;

  @Option(
      names = "--no-torch-trace",
      description =
          "Do not trace PyTorch's operators, which is what slows it. Dumps are still made.")
  boolean noTorchTrace;

  @Option(
      names = "--oclgrind",
      description =
          "Run OpenCL on the Oclgrind simulator, and report the faults that it finds in kernels.")
  boolean oclgrind;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      converter = Quantities.Seconds.class,
      description = "Stop the program, and all that it started, after this long.")
  @Nullable Duration timeout;

  @Option(
      names = "--trace-limit",
      paramLabel = "SIZE",
      converter = Quantities.Bytes.class,
      description =
          "Store at most this much of each process's trace, such as 64M; all of it is checked. Default: 1G.")
  long traceLimit = 1L << 30;

  @Parameters(
      paramLabel = "PROGRAM",
      arity = "1..*",
      description = "A .java file or a command, and its arguments.")
  List<String> words = new ArrayList<>();

  private final Console console;

  RunCommand(Console console) {
    this.console = console;
  }

  @Override
  public Integer call() throws IOException {
    if (oclgrind && device != null) {
      throw new IOException("--oclgrind chooses the device, so it cannot be given with --device");
    }
    Program program = Program.of(words, device, kernelCheck);
    if (oclgrind) {
      program = program.onOclgrind();
    }
    Run.Workers crew = workers.plan(program, console);
    var options =
        new Run.Options(
            shared.suppressions(),
            timeout,
            traceLimit,
            layer(),
            new TorchHook(!noTorchTrace),
            dump.settings(),
            crew);
    Map<String, String> environment = System.getenv();
    int ranks = crew == null ? Rank.statedCount(environment).orElse(0) : crew.seats().ranks();
    boolean launched = crew == null && ranks != 1;
    var info =
        RunInfo.starting(
            words,
            shared.sourcesBefore(program.sourceFolders()),
            ranks,
            launched ? JobId.of(environment) : null);
    SharedRun part = null;
    if (launched) {
      int rank = Rank.of(environment);
      part =
          out == null
              ? SharedRun.joinUnder(USUAL_PARENT, info, rank)
              : SharedRun.join(out, info, rank);
    }
    RunDirectory directory =
        part != null
            ? part.directory()
            : out == null
                ? RunDirectory.createUnder(USUAL_PARENT, info)
                : RunDirectory.create(out, info);
    var run = new Run(program, directory, options, console::say);

    // On Ctrl-C the JVM runs this hook, which holds it open until the report is out.
    var exit = new CompletableFuture<Integer>();
    Runtime.getRuntime()
        .addShutdownHook(
            new Thread(
                () -> {
                  if (!exit.isDone()) {
                    run.interrupt();
                    Runtime.getRuntime().halt(exit.join());
                  }
                }));
    try {
      exit.complete(report(run, directory, part, info));
    } finally {
      exit.complete(Exit.BAD_INPUT);
    }
    return exit.join();
  }

  private Layer layer() throws IOException {
    var statements = new Statements();
    for (Path file : statementFiles) {
      try {
        statements.read(file);
      } catch (IllegalArgumentException broken) {
        throw new IOException(broken.getMessage(), broken);
      }
    }
    Path cache = Path.of(System.getProperty("weir.cache", ".weir"), "kernels");
    return new Layer(new Directions(statements, cache), !noSites, kernelCheck);
  }

  private int report(Run run, RunDirectory directory, @Nullable SharedRun part, RunInfo info)
      throws IOException {
    Run.Outcome outcome = run.execute();
    Ending ending = outcome.ending();
    var report = new Report(outcome.traces(), outcome.warnings(), outcome.unreadable());
    List<Folded> findings = Folded.of(report.traces());
    int exit = Exit.of(report, shared.strict, !ending.succeeded());
    String who = part == null ? "" : "rank " + part.rank() + ": ";
    IOException unstored = null;
    try {
      if (part == null) {
        directory.finish(ending, file -> JsonReport.write(report, file));
      } else {
        part.finish(
            ending,
            file -> JsonReport.write(report, file),
            findings.stream().map(Folded::key).toList());
        boolean waits = ending.succeeded() && (exit != Exit.CLEAN || !findings.isEmpty());
        var ranks =
            part.awaitOthers(waits ? PATIENCE_WITH_FINDINGS : Duration.ZERO, run::isInterrupted);
        findings =
            findings.stream()
                .map(each -> each.on(ranks.getOrDefault(each.key(), each.ranks())))
                .toList();
      }
    } catch (IOException failure) {
      unstored = failure;
    }
    ending.describe().forEach(line -> console.say(who + line));
    outcome.notes().forEach(note -> console.say(who + note));
    var sources = new Sources(info.sources(), info.started());
    new TextReport(shared.terminal(console.errShowsColour()), _ -> sources)
        .print(report, findings, each -> part == null || part.mayPrint(each.key()), console.err());
    report.unreadable().forEach(console::say);
    if (unstored != null) {
      throw new IOException(
          "the findings cannot be stored in "
              + directory.root()
              + ": "
              + Console.describe(unstored),
          unstored);
    }
    if (part == null || part.rank() == 0 || exit != Exit.CLEAN) {
      console.say("the run is kept in " + directory.root());
    }
    console.err().flush();
    return exit;
  }
}
