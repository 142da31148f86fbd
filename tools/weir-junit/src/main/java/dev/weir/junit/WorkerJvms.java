package dev.weir.junit;

import dev.weir.base.file.TempDirectory;
import dev.weir.results.run.ExitStatus;
import dev.weir.run.rank.DeviceSlices;
import dev.weir.run.rank.DeviceSlices.Policy;
import dev.weir.run.rank.RankEnvironment;
import dev.weir.run.rank.RankSupervisor;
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

/** The parent's side of a {@link WorkersTest}. */
final class WorkerJvms {
  /** The output is passed on, and the folder does not outlive the test. */
  private static final long LOG_BYTES = 0;

  /** Agents and debuggers are left out, since they would clash over their ports and files. */
  private static final String INHERITED =
      "(?s)-D.*|-[ed]s?a(:.*)?|-Xm[sx].*|-Xss.*|--enable-preview|--add-(opens|exports)=java.*";

  private WorkerJvms() {}

  static void run(WorkersTest wishes, String test) throws IOException, InterruptedException {
    int count = wishes.value();
    if (count > RankEnvironment.MAX_RANKS) {
      throw new IllegalArgumentException(
          "a test can have up to " + RankEnvironment.MAX_RANKS + " workers, and not " + count);
    }
    var environment = new HashMap<>(System.getenv());
    environment.put("WEIR_DEVICE", DeviceUnderTest.deviceNamed(wishes.device()));
    var seats =
        new RankEnvironment(
            count,
            DeviceSlices.plan(
                environment,
                Path.of("/"),
                count,
                wishes.shareDevices() ? Policy.SHARE : Policy.SLICE));
    var changes = new Semaphore(0);
    try (TempDirectory run = TempDirectory.create();
        var crew = new RankSupervisor(changes::release)) {
      Path options = writeOptions(run.folder(), test);
      crew.startAll(
          seats,
          _ -> builder(options, run.folder(), wishes),
          new RankSupervisor.Output(System.out, System.err, run.folder(), LOG_BYTES));
      long deadline = System.nanoTime() + TimeUnit.SECONDS.toNanos(wishes.timeoutSeconds());
      boolean late = false;
      while (crew.isAlive() && crew.firstFailure().isEmpty() && !late) {
        late = !changes.tryAcquire(deadline - System.nanoTime(), TimeUnit.NANOSECONDS);
      }
      boolean broken = late || crew.firstFailure().isPresent();
      if (broken) {
        crew.inspectAndStop();
      } else {
        crew.stop();
      }
      int code = crew.finish(() -> broken);
      if (broken) {
        fail(
            new ExitStatus(
                late ? ExitStatus.Reason.TIMED_OUT : ExitStatus.Reason.EXITED,
                code,
                crew.account()),
            crew.account(),
            run.folder(),
            wishes);
      }
      for (int rank = 0; rank < count; rank++) {
        if (!Files.exists(Worker.passed(run.folder(), rank))
            && !Files.exists(Worker.skip(run.folder(), rank))) {
          throw new AssertionError("rank " + rank + " exited before its test had ended");
        }
      }
      skipIfAnyDid(run.folder(), count);
    }
  }

  private static void fail(
      ExitStatus ending, ExitStatus.RankStates workers, Path run, WorkersTest wishes)
      throws IOException {
    var lines = new ArrayList<>(ending.describe());
    if (ending.reason() == ExitStatus.Reason.TIMED_OUT) {
      lines.set(0, "the workers did not finish within " + wishes.timeoutSeconds() + " seconds");
    }
    Integer rank = workers.failed();
    if (rank == null || !Files.exists(Worker.failure(run, rank))) {
      throw new AssertionError(String.join("\n", lines));
    }
    RemoteFailure remote = RemoteFailure.read(Worker.failure(run, rank));
    if (remote.isA(WorldException.class)) {
      // It may only have missed a rank that was skipped.
      skipIfAnyDid(run, wishes.value());
    }
    List<String> others = lines.subList(1 + workers.lastLines().size(), lines.size());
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
      if (Files.exists(Worker.skip(run, rank))) {
        RemoteFailure reason = RemoteFailure.read(Worker.skip(run, rank));
        throw new TestAbortedException("rank " + rank + ": " + reason.getMessage(), reason);
      }
    }
  }

  private static ProcessBuilder builder(Path options, Path run, WorkersTest wishes) {
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(), "@" + options);
    builder.environment().put(ProcessTrace.RUN_VARIABLE, run.toString());
    builder.environment().put("WEIR_DEVICE", DeviceUnderTest.deviceNamed(wishes.device()));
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
        List.of("--enable-native-access=ALL-UNNAMED", "-cp", classPath, Worker.class.getName()));
    Worker.writeOrders(run, test);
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
