package dev.weir.cli;

import dev.weir.intercept.Hook;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.HookSet;
import dev.weir.intercept.opencl.BlockingWrites;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.intercept.opencl.oclgrind.OclgrindHook;
import dev.weir.intercept.runtime.JavaRuntimeHook;
import dev.weir.intercept.torch.TorchHook;
import dev.weir.intercept.virtualgpu.VirtualGpuHook;
import dev.weir.intercept.virtualgpu.VirtualGpuHook.VirtualGpuOptions;
import dev.weir.run.RunOptions;
import dev.weir.run.TargetCommand;
import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceException;
import dev.weir.trace.Tracer;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/**
 * The options that say what to run and how to check it, for {@code weir run} and {@code weir
 * shake}.
 */
final class RunFlags {
  static final Path DEFAULT_PARENT = Path.of("weir-out");

  static final class DriverNames implements Iterable<String> {
    @Override
    public Iterator<String> iterator() {
      return List.of("cpu", "opencl", "cuda", "ascend").iterator();
    }
  }

  @Mixin final FindingFlags findingFlags = new FindingFlags();
  @Mixin final DumpFlags dump = new DumpFlags();
  @Mixin final WorkerFlags workers = new WorkerFlags();
  @Mixin final VirtualGpuFlags virtualGpus = new VirtualGpuFlags();

  @Option(
      names = "--out",
      paramLabel = "DIR",
      description = "The folder that keeps the run. Default: weir-out/<UTC time>.")
  @Nullable Path out;

  @Option(
      names = "--device",
      paramLabel = "NAME",
      completionCandidates = DriverNames.class,
      description =
          "The device that Device.open() opens, such as cpu, opencl or opencl:1; see `weir devices`.")
  @Nullable String device;

  @Option(
      names = "--kernel-check",
      description =
          "Run kernels one at a time, so that a crash names its kernel. On Weir's runtime, also check each for stray writes and new NaNs.")
  boolean kernelCheck;

  @Option(
      names = "--check-numerics",
      description =
          "Report the first PyTorch operator, or kernel on Weir's runtime, that makes a NaN or an infinity.")
  boolean checkNumerics;

  @Option(
      names = "--check-precision",
      description =
          "Recompute PyTorch's operators in float64 on the CPU, and report those that are further off than their type explains.")
  boolean checkPrecision;

  @Option(
      names = "--kernel-args",
      paramLabel = "FILE",
      description =
          "A file that states which arguments an OpenCL program's kernels read and write. May be repeated.")
  List<Path> kernelArgsFiles = new ArrayList<>();

  @Option(
      names = "--blocking-writes",
      paramLabel = "RULE",
      description =
          "The state of an OpenCL program's blocking write when its call returns: complete, enqueued (as before OpenCL 2.2), or auto (the default), which goes by the platform's version.")
  BlockingWrites blockingWrites = BlockingWrites.AUTO;

  @Option(
      names = "--no-sites",
      description =
          "Do not record an OpenCL program's call stacks, which are most of the cost of tracing it.")
  boolean noSites;

  @Option(
      names = "--no-torch-trace",
      description =
          "Do not trace PyTorch's operators, which is what slows it. Dumps and numerical checks are still made.")
  boolean noTorchTrace;

  @Option(
      names = "--oclgrind",
      description =
          "Run OpenCL on the Oclgrind simulator, and report the faults that it finds in kernels.")
  boolean oclgrind;

  @Option(
      names = "--timeout",
      paramLabel = "SECONDS",
      converter = UnitConverters.SecondsConverter.class,
      description = "Stop the program, and all that it started, after this long.")
  @Nullable Duration timeout;

  @Option(
      names = "--trace-limit",
      paramLabel = "SIZE",
      converter = UnitConverters.SizeConverter.class,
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
    if (virtualGpus.count != null && device != null && device.startsWith("cuda")) {
      throw new IOException(
          "virtual GPUs run no kernel of Weir's runtime, so --virtual-gpus cannot be given with --device cuda; use --device cpu");
    }
    return TargetCommand.of(words);
  }

  RunOptions options(Console console, boolean keepsDeadlocked) throws IOException {
    if (device != null) {
      requireDevice(device);
    }
    HookSet hooks = hooks();
    return new RunOptions(
        findingFlags.suppressions(),
        timeout,
        keepsDeadlocked,
        traceLimit,
        hooks,
        dump.settings(),
        workers.options(hooks, virtualGpus.count != null, console),
        null,
        null);
  }

  /** Where to look for a program's source files: under {@code --source}, and then near it. */
  List<Path> sourceFolders(TargetCommand program) throws IOException {
    var folders = new ArrayList<>(findingFlags.extraSources());
    folders.addAll(program.sourceFolders());
    return folders;
  }

  /** Every producer that Weir can attach to. Their order is the order of their messages. */
  private HookSet hooks() throws IOException {
    HookFiles files = HookFiles.installed();
    Path analysisCache = Path.of(System.getProperty("weir.cache", ".weir"), "kernels");
    var hooks = new ArrayList<Hook>();
    hooks.add(
        new JavaRuntimeHook(
            new JavaRuntimeHook.RuntimeOptions(
                device,
                kernelCheck,
                checkNumerics,
                TargetCommand.java(),
                ClasspathCommand.libraries())));
    hooks.add(
        new TorchHook(
            files, new TorchHook.TorchOptions(!noTorchTrace, checkNumerics, checkPrecision)));
    hooks.add(
        new OpenClHook(
            files,
            new OpenClHook.LayerOptions(
                !noSites, kernelCheck, blockingWrites, kernelArgsFiles, analysisCache)));
    if (oclgrind) {
      hooks.add(OclgrindHook.find(System.getenv()));
    }
    Optional<VirtualGpuOptions> gpus = virtualGpus.options();
    if (gpus.isPresent()) {
      hooks.add(new VirtualGpuHook(files, gpus.get()));
    }
    return new HookSet(hooks);
  }

  /** Opens the device once, so that a wrong name is reported before the program starts. */
  private static void requireDevice(String name) throws IOException {
    try {
      Device.open(name, new Tracer()).close();
    } catch (DeviceException absent) {
      throw new IOException("--device " + name + ": " + absent.getMessage(), absent);
    }
  }
}
