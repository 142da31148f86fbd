package dev.weir.junit;

import dev.weir.junit.suite.SuiteListener;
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
 * The main class of a {@link WorkersTest}'s worker JVM. It runs that one test, and writes a file
 * with the result.
 */
final class WorkerMain implements TestExecutionListener {

  private static final String TEST = "weir.worker.test";
  private static final String PROPERTIES_FILE = "orders";

  private @Nullable TestExecutionResult firstFailure;
  private boolean ran;

  private WorkerMain() {}

  static boolean isRunning(ExtensionContext test) {
    return test.getUniqueId().equals(System.getProperty(TEST));
  }

  static Path passedMarker(Path run, int rank) {
    return run.resolve("passed" + rank);
  }

  static Path skipFile(Path run, int rank) {
    return run.resolve("skip" + rank);
  }

  static Path failureFile(Path run, int rank) {
    return run.resolve("failure" + rank);
  }

  /**
   * A build tool may set properties after its JVM has started, so they are handed on as they are
   * now.
   */
  static void writeProperties(Path run, String test) throws IOException {
    var properties = new Properties();
    System.getProperties().stringPropertyNames().stream()
        .filter(name -> !name.matches("(?s)(java|jdk|sun)\\..*"))
        .forEach(name -> properties.setProperty(name, System.getProperty(name, "")));
    properties.setProperty(TEST, test);
    try (Writer out = Files.newBufferedWriter(run.resolve(PROPERTIES_FILE))) {
      properties.store(out, null);
    }
  }

  static void main() throws IOException {
    ProcessHandle.current().parent().ifPresent(WorkerMain::exitWith);
    Path run = Path.of(Objects.requireNonNull(System.getenv(ProcessTrace.RUN_VARIABLE)));
    try (Reader in = Files.newBufferedReader(run.resolve(PROPERTIES_FILE))) {
      System.getProperties().load(in);
    }
    var worker = new WorkerMain();
    LauncherFactory.create(
            LauncherConfig.builder().enableTestExecutionListenerAutoRegistration(false).build())
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectUniqueId(System.getProperty(TEST)))
                // The parent has found that the test is to run.
                .configurationParameter("junit.jupiter.conditions.deactivate", "*")
                .build(),
            new SuiteListener(),
            worker);
    System.exit(worker.writeResult(run, World.current().rank()));
  }

  @Override
  public void executionFinished(TestIdentifier test, TestExecutionResult result) {
    ran |= test.isTest();
    if (firstFailure == null && result.getStatus() != TestExecutionResult.Status.SUCCESSFUL) {
      firstFailure = result;
    }
  }

  private int writeResult(Path run, int rank) throws IOException {
    if (firstFailure == null && ran) {
      Files.createFile(passedMarker(run, rank));
      return 0;
    }
    Throwable absent = new AssertionError("the worker could not run " + System.getProperty(TEST));
    // A skip stops nobody, since another rank may be about to fail.
    boolean skipped =
        firstFailure != null && firstFailure.getStatus() == TestExecutionResult.Status.ABORTED;
    RemoteFailure.write(
        firstFailure == null ? absent : firstFailure.getThrowable().orElse(absent),
        skipped ? skipFile(run, rank) : failureFile(run, rank));
    return skipped ? 0 : 1;
  }

  private static void exitWith(ProcessHandle parent) {
    var _ = parent.onExit().thenRun(() -> Runtime.getRuntime().halt(1));
  }
}
