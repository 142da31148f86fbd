package dev.weir.junit;

import static dev.weir.tensor.DataType.INT32;

import dev.weir.runtime.Device;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.platform.engine.TestExecutionResult;
import org.junit.platform.engine.discovery.DiscoverySelectors;
import org.junit.platform.launcher.TestExecutionListener;
import org.junit.platform.launcher.TestIdentifier;
import org.junit.platform.launcher.core.LauncherDiscoveryRequestBuilder;
import org.junit.platform.launcher.core.LauncherFactory;

/** Runs a class of fixtures as a build tool does, with the listeners that are services. */
final class Launches {
  private static final String PARALLEL = "junit.jupiter.execution.parallel.";

  /** How a test ended, or how a container failed. The failure is empty if it passed. */
  record Outcome(String name, String failure) {}

  private Launches() {}

  static List<Outcome> run(Class<?> fixtures) {
    var outcomes = new CopyOnWriteArrayList<Outcome>();
    LauncherFactory.create()
        .execute(
            LauncherDiscoveryRequestBuilder.request()
                .selectors(DiscoverySelectors.selectClass(fixtures))
                .configurationParameters(
                    Map.of(
                        PARALLEL + "enabled",
                        "" + fixtures.isAnnotationPresent(Execution.class),
                        PARALLEL + "config.strategy",
                        "fixed",
                        PARALLEL + "config.fixed.parallelism",
                        "4",
                        "junit.platform.discovery.issue.severity.critical",
                        "WARNING"))
                .build(),
            new TestExecutionListener() {
              @Override
              public void executionFinished(TestIdentifier test, TestExecutionResult result) {
                String failure = result.getThrowable().map(Throwable::toString).orElse("");
                if (test.isTest() || !failure.isEmpty()) {
                  outcomes.add(new Outcome(test.getDisplayName(), failure));
                }
              }
            });
    return outcomes;
  }

  static void race(Device device) {
    var x = device.buffer("x", INT32, 1);
    device.stream("a").fill(x, 1);
    device.stream("b").fill(x, 2);
  }

  static void raceOnOwnDevice() {
    try (var device = Device.open()) {
      race(device);
    }
  }
}
