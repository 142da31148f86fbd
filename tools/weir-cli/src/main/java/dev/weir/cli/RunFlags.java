package dev.weir.cli;

import dev.weir.intercept.opencl.BlockingWrites;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.opencl.kernelargs.ArgumentOverrides;
import dev.weir.results.run.RunInfo;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import dev.weir.run.TorchHook;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** What to run and how to watch it, for {@code weir run} and {@code weir shake}. */
final class RunFlags {
  static final Path USUAL_PARENT = Path.of("weir-out");

  static final class Drivers implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return List.of("cpu", "opencl", "cuda", "ascend").iterator();
    }
  }

  @Mixin final SharedOptions shared = new SharedOptions();
  @Mixin final DumpFlags dump = new DumpFlags();
  @Mixin final WorkerFlags workers = new WorkerFlags();

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The folder that keeps the run. Default: weir-out/<UTC time>.")
  @Nullable Path out;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      completionCandidates = Drivers.class,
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
      names = "--blocking-writes",
      paramLabel = "RULE",
      description =
          "What an OpenCL program's blocking write is when its call returns: complete, enqueued (as before OpenCL 2.2), or auto (the default), which goes by the platform's version.")
  BlockingWrites blockingWrites = BlockingWrites.AUTO;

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
      converter = UnitConverters.Seconds.class,
      description = "Stop the program, and all that it started, after this long.")
  @Nullable Duration timeout;

  @Option(
      names = "--trace-limit",
      paramLabel = "SIZE",
      converter = UnitConverters.Bytes.class,
      description =
          "Store at most this much of each process's trace, such as 64M; all of it is checked. Default: 1G.")
  long traceLimit = 1L << 30;

  @Parameters(
      paramLabel = "PROGRAM",
      arity = "1..*",
      description = "A .java file or a command, and its arguments.")
  List<String> words = new ArrayList<>();

  TargetCommand program() throws IOException {
    if (oclgrind && device != null) {
      throw new IOException("--oclgrind chooses the device, so it cannot be given with --device");
    }
    TargetCommand program = TargetCommand.of(words, device, kernelCheck);
    return oclgrind ? program.onOclgrind() : program;
  }

  RunSession.Options options(TargetCommand program, Console console) throws IOException {
    return new RunSession.Options(
        shared.suppressions(),
        timeout,
        traceLimit,
        layer(),
        new TorchHook(!noTorchTrace),
        dump.settings(),
        workers.plan(program, console),
        null);
  }

  RunInfo info(TargetCommand program, int ranks, @Nullable String job) throws IOException {
    return RunInfo.starting(words, shared.sourcesBefore(program.sourceFolders()), ranks, job);
  }

  private OpenClHook layer() throws IOException {
    var statements = new ArgumentOverrides();
    for (Path file : statementFiles) {
      try {
        statements.read(file);
      } catch (IllegalArgumentException broken) {
        throw new IOException(broken.getMessage(), broken);
      }
    }
    Path cache = Path.of(System.getProperty("weir.cache", ".weir"), "kernels");
    return new OpenClHook(new ArgumentAccessAnalysis(statements, cache), !noSites, kernelCheck)
        .with(blockingWrites);
  }
}
