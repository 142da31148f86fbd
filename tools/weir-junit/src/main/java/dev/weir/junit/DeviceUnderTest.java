package dev.weir.junit;

import dev.weir.base.process.DefaultDevice;
import dev.weir.report.SourceLocator;
import dev.weir.report.Terminal;
import dev.weir.report.TextReport;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.SourceRoots;
import dev.weir.runtime.Device;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.trace.Origin;
import dev.weir.trace.Subscription;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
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

/** One test's device, with the sanitizer that watches it. It fails the test on any finding. */
final class DeviceUnderTest {
  private static final ExtensionContext.Namespace NAMESPACE =
      ExtensionContext.Namespace.create(DeviceUnderTest.class);

  /** A test that failed may have left a stream waiting for what will never come. */
  private static final long CLOSE_SECONDS = 30;

  final Device device;

  private final Tracer tracer = new Tracer();
  private final Sanitizer sanitizer = new Sanitizer();
  private final UnclosedResources unclosed = new UnclosedResources();
  private final List<Subscription> listeners;

  private DeviceUnderTest(String name) {
    listeners =
        List.of(
            tracer.subscribe("sanitizer", TraceEvent.class, sanitizer),
            tracer.subscribe("leaks", TraceEvent.class, unclosed));
    device = Device.open(name, tracer);
  }

  /** The test's device, which is opened when it is first asked for. */
  static DeviceUnderTest of(ExtensionContext test, String device) {
    return test.getStore(NAMESPACE)
        .computeIfAbsent(
            DeviceUnderTest.class,
            _ -> new DeviceUnderTest(deviceNamed(device)),
            DeviceUnderTest.class);
  }

  static String deviceNamed(String name) {
    return name.isEmpty() ? DefaultDevice.in(System.getenv()) : name;
  }

  /** Shuts the test's device down, if it has one, and throws what is wrong. */
  static void finish(ExtensionContext test, List<FindingKind> expected) {
    DeviceUnderTest used =
        test.getStore(NAMESPACE).remove(DeviceUnderTest.class, DeviceUnderTest.class);
    if (used != null) {
      used.finish(test.getExecutionException().isPresent(), expected);
    } else if (test.getExecutionException().isEmpty() && !expected.isEmpty()) {
      throw new AssertionError("the test expects " + expected + ", but takes no Device");
    }
  }

  /** A test that has failed is not blamed for what it had no time to close or to cause. */
  private void finish(boolean failed, List<FindingKind> expected) {
    List<String> leaks = failed ? List.of() : unclosed.lines();
    Throwable closing = close();
    if (closing == null) {
      tracer.emit(new TraceEvent.Exit(Origin.NONE));
    }
    listeners.forEach(Subscription::close);
    var trace = new CheckedTrace("the test's trace", null, sanitizer.finish());
    var failures = new ArrayList<>(failuresOf(trace, leaks, failed, expected));
    if (closing instanceof TimeoutException) {
      failures.add(
          "device "
              + device.name()
              + " still has work after "
              + CLOSE_SECONDS
              + " seconds, and is left open");
    } else if (closing != null
        && trace.verdict().findings().stream().noneMatch(each -> expected.contains(each.kind()))) {
      failures.add("closing device " + device.name() + " failed: " + closing.getMessage());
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

  private @Nullable Throwable close() {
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
