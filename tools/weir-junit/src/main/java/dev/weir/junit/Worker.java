package dev.weir.junit;

import dev.weir.runtime.World;
import dev.weir.trace.process.ProcessTrace;
import java.io.IOException;
import java.io.Reader;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Properties;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherConfig;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/**
 * A worker's side of a {@link WorkersTest}: it runs that one test, and leaves a file that says how
 * it went.
 */
final class Worker implements TestExecutionListener {

  private static final String TEST = "weir.worker.test";
  private static final String ORDERS = "orders";

  private @Nullable TestExecutionResult bad;
  private boolean ran;

  private Worker() {}

  static boolean isRunning(ExtensionContext test) {
    return test.getUniqueId().equals(System.getProperty(TEST));
  }

  static Path passed(Path run, int rank) {
    return run.resolve("passed" + rank);
  }

  static Path skip(Path run, int rank) {
    return run.resolve("skip" + rank);
  }

  static Path failure(Path run, int rank) {
    return run.resolve("failure" + rank);
  }

  /**
   * A build tool may set properties after its JVM has started, so they are handed on as they are
   * now.
   */
  static void writeOrders(Path run, String test) throws IOException {
    var orders = new Properties();
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> !name.matches("(?s)(java|jdk|sun)\\..*"))
        .forEach(name -> orders.setProperty(name, System.getProperty(name, "")));
    orders.setProperty(TEST, test);
    try (Writer out = Files.newBufferedWriter(run.resolve(ORDERS))) {
      orders.store(out, null);
    }
  }

  static void main() throws IOException {
    ProcessHandle.current().parent().ifPresent(Worker::dieWith);
    Path run = Path.of(Objects.requireNonNull(System.getenv(ProcessTrace.RUN_VARIABLE)));
    try (Reader in = Files.newBufferedReader(run.resolve(ORDERS))) {
      System.getProperties().load(in);
    }
    var worker = new Worker();
    LauncherFactory.create(
            LauncherConfig.builder().enableTestExecutionListenerAutoRegistration(false).build())
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectUniqueId(System.getProperty(TEST)))
                // The parent has found that the test is to run.
                .configurationParameter("junit.jupiter.conditions.deactivate", "*")
                .build(),
            worker);
    System.exit(worker.conclude(run, World.current().rank()));
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    ran |= test.isTest();
    if (bad == null && result.getStatus() != TestExecutionResult.Status.SUCCESSFUL) {
      bad = result;
    }
  }

  private int conclude(Path run, int rank) throws IOException {
    if (bad == null && ran) {
      Files.createFile(passed(run, rank));
      return 0;
    }
    Throwable absent = new AssertionError("the worker could not run " + System.getProperty(TEST));
    // A skip stops nobody, since another rank may be about to fail.
    boolean skipped = bad != null && bad.getStatus() == TestExecutionResult.Status.ABORTED;
    RemoteFailure.write(
        bad == null ? absent : bad.getThrowable().orElse(absent),
        skipped ? skip(run, rank) : failure(run, rank));
    return skipped ? 0 : 1;
  }

  private static void dieWith(ProcessHandle parent) {
    var _ = parent.onExit().thenRun(() -> Runtime.getRuntime().halt(1));
  }
}
