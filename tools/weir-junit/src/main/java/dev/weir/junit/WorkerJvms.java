package dev.weir.junit;

import dev.weir.base.file.TempDirectory;
import dev.weir.base.process.DefaultDevice;
import dev.weir.base.rank.DeviceSlices;
import dev.weir.base.rank.DeviceSlices.SlicePolicy;
import dev.weir.results.run.ExitStatus;
import dev.weir.run.TargetCommand;
import dev.weir.run.rank.RankEnvironment;
import dev.weir.run.rank.RankSupervisor;
import dev.weir.runtime.Device;
import dev.weir.runtime.WorldException;
import dev.weir.trace.process.ProcessTrace;
import java.io.File;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.opentest4j.TestAbortedException;

/** Starts the worker JVMs of a {@link WorkersTest}, and turns their results into the test's. */
final class WorkerJvms {
  /** No log is kept: the output is forwarded, and the folder does not outlive the test. */
  private static final long LOG_BYTES = 0;

  /** Agents and debuggers are left out, since they would clash over their ports and files. */
  private static final String INHERITED =
      "(?s)-D.*|-[ed]s?a(:.*)?|-Xm[sx].*|-Xss.*|--enable-preview|--add-(opens|exports)=java.*";

  private WorkerJvms() {}

  static void run(WorkersTest annotation, String test) throws IOException, InterruptedException {
    int count = annotation.value();
    if (count > RankEnvironment.MAX_RANKS) {
      throw new IllegalArgumentException(
          "a test can have up to " + RankEnvironment.MAX_RANKS + " workers, and not " + count);
    }
    var environment = new HashMap<>(System.getenv());
    environment.put(DefaultDevice.VARIABLE, DeviceUnderTest.deviceNamed(annotation.device()));
    var ranks =
        new RankEnvironment(
            count,
            DeviceSlices.plan(
                environment,
                Path.of("/"),
                count,
                annotation.shareDevices() ? SlicePolicy.SHARE : SlicePolicy.SLICE,
                WorkerJvms::countDevices));
    var changes = new Semaphore(0);
    try (TempDirectory run = TempDirectory.create();
        var supervisor = new RankSupervisor(changes::release)) {
      Path options = writeOptions(run.folder(), test);
      supervisor.startAll(
          ranks,
          _ -> builder(options, run.folder(), annotation),
          new RankSupervisor.OutputTargets(System.out, System.err, run.folder(), LOG_BYTES));
      long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(annotation.timeoutSeconds());
      boolean timedOut = false;
      while (supervisor.isAlive() && supervisor.firstFailure().isEmpty() && !timedOut) {
        timedOut = !changes.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      }
      boolean mustStop = timedOut || supervisor.firstFailure().isPresent();
      if (mustStop) {
        supervisor.inspectAndStop();
      } else {
        supervisor.stop();
      }
      int code = supervisor.finish(() -> mustStop);
      if (mustStop) {
        fail(
            new ExitStatus(
                timedOut ? ExitStatus.Reason.TIMED_OUT : ExitStatus.Reason.EXITED,
                code,
                supervisor.rankStates()),
            supervisor.rankStates(),
            run.folder(),
            annotation);
      }
      for (int rank = 0; rank < count; rank++) {
        if (!Files.exists(WorkerMain.passedMarker(run.folder(), rank))
            && !Files.exists(WorkerMain.skipFile(run.folder(), rank))) {
          throw new AssertionError("rank " + rank + " exited before its test had ended");
        }
      }
      skipIfAnyDid(run.folder(), count);
    }
  }

  private static int countDevices(String driver) {
    return Device.drivers().stream()
        .filter(each -> each.name().equals(driver))
        .mapToInt(each -> each.devices().size())
        .sum();
  }

  private static void fail(
      ExitStatus exit, ExitStatus.RankStates workers, Path run, WorkersTest annotation)
      throws IOException {
    var lines = new ArrayList<>(exit.describe());
    if (exit.reason() == ExitStatus.Reason.TIMED_OUT) {
      lines.set(0, "the workers did not finish within " + annotation.timeoutSeconds() + " seconds");
    }
    Integer rank = workers.failed();
    if (rank == null || !Files.exists(WorkerMain.failureFile(run, rank))) {
      throw new AssertionError(String.join("\n", lines));
    }
    RemoteFailure remote = RemoteFailure.read(WorkerMain.failureFile(run, rank));
    if (remote.isA(WorldException.class)) {
      // This rank may have failed only because it waited for a rank that was skipped.
      skipIfAnyDid(run, annotation.value());
    }
    List<String> others = workers.describeOtherRanks();
    var failure =
        new AssertionError(
            "rank "
                + rank
                + ": "
                + remote
                + others.stream().map(line -> "\n" + line).collect(Collectors.joining()),
            remote);
    failure.setStackTrace(remote.getStackTrace());
    throw failure;
  }

  private static void skipIfAnyDid(Path run, int count) throws IOException {
    for (int rank = 0; rank < count; rank++) {
      if (Files.exists(WorkerMain.skipFile(run, rank))) {
        RemoteFailure reason = RemoteFailure.read(WorkerMain.skipFile(run, rank));
        throw new TestAbortedException("rank " + rank + ": " + reason.getMessage(), reason);
      }
    }
  }

  private static ProcessBuilder builder(Path options, Path run, WorkersTest annotation) {
    var builder = new ProcessBuilder(TargetCommand.java(), "@" + options);
    builder.environment().put(ProcessTrace.RUN_VARIABLE, run.toString());
    builder.environment().put(ProcessTrace.JOB_VARIABLE, String.valueOf(run.getFileName()));
    builder
        .environment()
        .put(DefaultDevice.VARIABLE, DeviceUnderTest.deviceNamed(annotation.device()));
    builder.environment().keySet().removeIf(name -> name.startsWith("WEIR_DUMP"));
    return builder;
  }

  /** In a file, since a class path may be longer than a command can be. */
  private static Path writeOptions(Path run, String test) throws IOException {
    var words = new ArrayList<String>();
    ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
        .filter(each -> each.matches(INHERITED))
        .forEach(words::add);
    String classPath =
        Stream.of("java.class.path", "jdk.module.path", "surefire.test.class.path")
            .map(property -> System.getProperty(property, ""))
            .filter(path -> !path.isEmpty())
            .collect(Collectors.joining(File.pathSeparator));
    words.addAll(
        List.of(
            "--enable-native-access=ALL-UNNAMED", "-cp", classPath, WorkerMain.class.getName()));
    WorkerMain.writeProperties(run, test);
    return Files.write(
        run.resolve("options"),
        words.stream().map(WorkerJvms::quoted).toList(),
        Charset.forName(System.getProperty("native.encoding")));
  }

  private static String quoted(String word) {
    return '"'
        + word.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n").replace("\r", "\\r")
        + '"';
  }
}
