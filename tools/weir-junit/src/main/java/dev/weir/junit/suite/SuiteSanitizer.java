package dev.weir.junit.suite;

import dev.weir.runtime.Device;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import dev.weir.trace.process.DeviceObserver;
import dev.weir.trace.process.ProcessTrace;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.junit.platform.engine.UniqueId;

/**
 * Checks every device on the process-wide tracer, and attributes each event to a test. It says so
 * in the trace, which is how {@code weir run} comes to the same verdicts.
 *
 * <p>Tests share one trace because they may share a device, and because a stream can wait only for
 * the events of its own trace. Locks nest in this order: a device's, this monitor, the tracer's,
 * and that of {@link TestFindings}.
 */
public final class SuiteSanitizer implements DeviceObserver {
  /** The test that is being given a device, and who else wants that device's events. */
  private record Injection(TestScope test, Consumer<TraceEvent> listener) {}

  private static final ScopedValue<Injection> INJECTION = ScopedValue.newInstance();

  /** There is one for the JVM, as there is one process-wide tracer. */
  public static final SuiteSanitizer INSTANCE = install();

  private final Tracer tracer = Tracer.ofProcess();
  private final RunningTests tests = new RunningTests();
  private final TestFindings findings = new TestFindings();
  private TestAttribution announced = TestAttribution.NONE;
  private volatile boolean seesAllDevices;
  private boolean isSubscribed;
  private int openDevices;
  private boolean idsShouldRestart;
  private long idRestarts;

  private SuiteSanitizer() {}

  private static SuiteSanitizer install() {
    var suite = new SuiteSanitizer();
    suite.seesAllDevices = ProcessTrace.observeDevices(suite);
    if (!suite.seesAllDevices) {
      System.err.println(
          "weir: a device was opened before JUnit started weir-junit's TestExecutionListener, so"
              + " tests do not check that device");
    }
    return suite;
  }

  /** Notes that a test or a container, which may have no annotation, runs on this thread. */
  synchronized TestScope start(UniqueId id, @Nullable TestScope parent, boolean isTest) {
    TestScope scope = tests.add(id, parent, isTest);
    tests.enter(scope);
    return scope;
  }

  /** Marks a container of the annotated test on this thread. Someone must {@link #end} it. */
  public synchronized TestScope checkContainer(
      UniqueId id, @Nullable TestScope parent, UniqueId test) {
    TestScope known = tests.find(id, test);
    TestScope scope = known == null ? tests.add(id, parent, false) : known;
    scope.isChecked = true;
    return scope;
  }

  /**
   * Marks the test on this thread as annotated. Someone must {@link #end} it.
   *
   * @param invocation what tells it from the other invocations of its method, or empty
   */
  public synchronized TestScope checkTest(
      UniqueId id, TestScope parent, String invocation, List<FindingKind> expected) {
    TestScope known = tests.find(id, id);
    TestScope scope = known == null ? start(id, parent, true) : known;
    scope.adopted.add(scope.name);
    tests.rename(scope, (scope.methodPath() + " " + invocation).strip());
    scope.isChecked = true;
    scope.expected = expected;
    idsShouldRestart = true;
    return scope;
  }

  /** Opens a device that is the test's, whichever thread uses it. */
  public Device openFor(TestScope test, String device, Consumer<TraceEvent> listener) {
    return ScopedValue.where(INJECTION, new Injection(test, listener))
        .call(() -> Device.open(device));
  }

  /** Tells {@code weir run} of a fault that only the test knows to be one. */
  public synchronized void report(TestScope test, TraceEvent.Report fault) {
    announce(TestAttribution.to(test));
    tracer.emit(fault);
  }

  /** Ends a scope that no annotation has ended, and drops its findings. */
  synchronized void discard(TestScope scope) {
    if (!scope.hasEnded) {
      var _ = end(scope);
    }
  }

  /** Ends a test or a container, and returns the verdict on it. */
  public synchronized Verdict end(TestScope scope) {
    tests.remove(scope);
    announce(TestAttribution.NONE);
    var names = new ArrayList<>(scope.adopted);
    names.add(scope.name);
    return findings.take(names);
  }

  @Override
  public synchronized Sink deviceOpened(Runnable restartIds) {
    if (!isSubscribed) {
      isSubscribed = true;
      var _ = tracer.subscribe("weir-junit", TraceEvent.class, this::check);
    }
    // So that a test's buffer `x` is not called `x#9` only because other tests ran before it.
    if (idsShouldRestart && openDevices == 0 && seesAllDevices) {
      restartIds.run();
      idRestarts++;
    }
    idsShouldRestart = false;
    openDevices++;
    return INJECTION.isBound()
        ? new DeviceSink(INJECTION.get().test, INJECTION.get().listener)
        : new DeviceSink(tests.ownerOfNewDevice(), null);
  }

  /** The events of a device whose start was missed would be false alarms. */
  private void check(TraceEvent event) {
    if (seesAllDevices || Thread.holdsLock(this)) {
      findings.accept(event);
    }
  }

  private void announce(TestAttribution next) {
    if (!next.equals(announced)) {
      announced = next;
      if (next.name() != null && next.adopter() != null) {
        next.adopter().adopted.add(next.name());
      }
      List<String> expects = next.expected().stream().map(FindingKind::toString).toList();
      tracer.emit(new TraceEvent.CurrentTest(next.name(), expects, Origin.NONE));
    }
  }

  private final class DeviceSink implements Sink {
    private final long idRestartsAtOpen = idRestarts;
    private final RecentLaunches launches = new RecentLaunches();
    private final @Nullable TestScope owner;

    /** Only a device that was given to its test has one. */
    private final @Nullable Consumer<TraceEvent> injectionListener;

    DeviceSink(@Nullable TestScope owner, @Nullable Consumer<TraceEvent> injectionListener) {
      this.owner = owner;
      this.injectionListener = injectionListener;
    }

    @Override
    public long emit(TraceEvent event) {
      if (tracer.isInListener()) {
        // The tracer's lock is held, so the monitor cannot be taken.
        return tracer.emit(event);
      }
      synchronized (SuiteSanitizer.this) {
        if (idRestartsAtOpen != idRestarts) {
          // The device has closed, and its ids now name another test's objects.
          return 0;
        }
        if (owner != null && injectionListener != null) {
          injectionListener.accept(event);
          announce(TestAttribution.to(owner));
        } else {
          announce(TestAttribution.toOneOf(callersOf(event)));
        }
        return tracer.emit(event);
      }
    }

    private List<TestScope> callersOf(TraceEvent event) {
      List<TestScope> callers =
          launches
              .callersBehind(event)
              .filter(_ -> tests.onCurrentThread() == null)
              .orElseGet(() -> tests.callers(owner));
      if (event instanceof TraceEvent.Launch launch) {
        launches.add(launch, callers);
      }
      return callers;
    }

    @Override
    public void close() {
      synchronized (SuiteSanitizer.this) {
        openDevices--;
      }
    }
  }
}
