package dev.weir.junit;

import dev.weir.base.process.DefaultDevice;
import dev.weir.junit.suite.SuiteSanitizer;
import dev.weir.junit.suite.TestScope;
import dev.weir.report.SourceLocator;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.SourceRoots;
import dev.weir.runtime.Device;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.platform.engine.UniqueId;

/** The checks of one annotated test, and the device that it is given. It fails on any finding. */
final class DeviceUnderTest {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(DeviceUnderTest.class);

  /** A test that failed may have left a stream waiting for what will never come. */
  private static final long CLOSE_SECONDS = 30;

  private static final SuiteSanitizer SUITE = SuiteSanitizer.INSTANCE;

  /**
   * Fails a class, or the whole run, on the findings that are no single test's. An annotation on a
   * method gets no callback at the end of its class, but JUnit closes what the class's store holds.
   */
  private record ContainerCheck(TestScope scope) implements AutoCloseable {
    @Override
    public void close() {
      List<String> failures = failuresOf(traceOf(scope), List.of(), false, List.of());
      if (!failures.isEmpty()) {
        throw new AssertionError(
            "these cannot be attributed to one running test:\n" + String.join("\n", failures));
      }
    }
  }

  private final TestScope scope;
  private final List<FindingKind> expected;
  private final UnclosedResources unclosed = new UnclosedResources();
  private @Nullable Device device;

  private DeviceUnderTest(ExtensionContext test, List<FindingKind> expected) {
    this.expected = expected;
    ExtensionContext parent = test.getParent().orElseThrow();
    boolean isOneOfSeveral =
        parent.getTestMethod().isPresent()
            && !parent.getDisplayName().equals(test.getDisplayName());
    UniqueId id = UniqueId.parse(test.getUniqueId());
    scope =
        SUITE.checkTest(
            id, checkContainer(parent, id), isOneOfSeveral ? test.getDisplayName() : "", expected);
  }

  /** The checks of a test, which start when they are first asked for. */
  static DeviceUnderTest of(ExtensionContext test, FindingKind... expected) {
    DeviceUnderTest checks =
        test.getStore(NAMESPACE).get(DeviceUnderTest.class, DeviceUnderTest.class);
    if (checks == null) {
      checks = new DeviceUnderTest(test, List.of(expected));
      test.getStore(NAMESPACE).put(DeviceUnderTest.class, checks);
    }
    return checks;
  }

  private static TestScope checkContainer(ExtensionContext container, UniqueId test) {
    TestScope parent = container.getParent().map(outer -> checkContainer(outer, test)).orElse(null);
    return container
        .getStore(NAMESPACE)
        .computeIfAbsent(
            container.getUniqueId(),
            id -> new ContainerCheck(SUITE.checkContainer(UniqueId.parse(id), parent, test)),
            ContainerCheck.class)
        .scope();
  }

  static String deviceNamed(String name) {
    return name.isEmpty() ? DefaultDevice.in(System.getenv()) : name;
  }

  /** The test's device, which is opened when it is first asked for. */
  synchronized Device device(String name) {
    if (device == null) {
      device = SUITE.openFor(scope, deviceNamed(name), unclosed);
    }
    return device;
  }

  /**
   * Closes the test's device, if it has one, and throws what is wrong. A test that has failed is
   * not blamed for what it had no time to close or to cause.
   */
  synchronized void finish(ExtensionContext test) {
    boolean failed = test.getExecutionException().isPresent();
    List<TraceEvent.Report> leaks = failed ? List.of() : unclosed.leaks();
    leaks.forEach(leak -> SUITE.report(scope, leak));
    Throwable closing = device == null ? null : close(device);
    CheckedTrace trace = traceOf(scope);
    var failures =
        new ArrayList<>(
            failuresOf(
                trace,
                leaks.stream().map(TraceEvent.Report::message).map("leak: "::concat).toList(),
                failed,
                expected));
    String name = device == null ? "" : device.name();
    if (closing instanceof TimeoutException) {
      failures.add(
          "device "
              + name
              + " still has work after "
              + CLOSE_SECONDS
              + " seconds, and is left open");
    } else if (closing != null
        && trace.verdict().findings().stream().noneMatch(each -> expected.contains(each.kind()))) {
      failures.add("closing device " + name + " failed: " + closing.getMessage());
    }
    if (!failures.isEmpty()) {
      throw new AssertionError(
          String.join("\n", failures), closing instanceof TimeoutException ? null : closing);
    }
  }

  /** Why a trace fails its test, including that some of it went unchecked. */
  static List<String> failuresOf(
      CheckedTrace trace, List<String> leaks, boolean failed, List<FindingKind> expected) {
    List<MergedFinding> findings = MergedFinding.of(List.of(trace));
    List<String> unchecked = new CheckResults(List.of(trace), List.of(), List.of()).warnings();
    var failures = new ArrayList<>(expected.contains(FindingKind.LEAK) ? List.of() : leaks);
    List<MergedFinding> unexpected =
        findings.stream().filter(each -> !expected.contains(each.finding().kind())).toList();
    if (!unexpected.isEmpty()) {
      failures.add(render(trace, unexpected));
    }
    if (!expected.contains(FindingKind.NOT_MODELLED)) {
      failures.addAll(unchecked);
    }
    for (FindingKind kind : failed ? List.<FindingKind>of() : expected) {
      if (findings.stream().noneMatch(each -> each.finding().kind() == kind)
          && !(kind == FindingKind.LEAK && !leaks.isEmpty())
          && !(kind == FindingKind.NOT_MODELLED && !unchecked.isEmpty())) {
        failures.add("the test expects a finding of the kind " + kind + ", and there was none");
      }
    }
    return failures;
  }

  private static CheckedTrace traceOf(TestScope scope) {
    return new CheckedTrace("the test's trace", null, SUITE.end(scope));
  }

  private static @Nullable Throwable close(Device device) {
    try {
      CompletableFuture.runAsync(
              device::close, Thread.ofPlatform().daemon().name("weir-close")::start)
          .orTimeout(CLOSE_SECONDS, TimeUnit.SECONDS)
          .join();
      return null;
    } catch (CompletionException failure) {
      return failure.getCause();
    }
  }

  private static String render(CheckedTrace trace, List<MergedFinding> findings) {
    var text = new ByteArrayOutputStream();
    var sources = new SourceLocator(SourceRoots.workingDirectory());
    new TextReport(new Terminal(false), _ -> sources)
        .print(
            new CheckResults(List.of(trace), List.of(), List.of()),
            findings,
            _ -> true,
            new PrintStream(text, true, StandardCharsets.UTF_8));
    return text.toString(StandardCharsets.UTF_8).strip();
  }
}
