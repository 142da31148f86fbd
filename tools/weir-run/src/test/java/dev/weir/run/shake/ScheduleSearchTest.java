package dev.weir.run.shake;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.HookSet;
import dev.weir.intercept.runtime.JavaRuntimeHook;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.run.RunWarning;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ShakeResult;
import dev.weir.results.shake.ShakenRun;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.ScheduleLog.Fact;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.producer.TraceProducer;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The search and its verdict, on programs that are only scripts of what each run does. */
class ScheduleSearchTest {
  private static final long PID = 7;
  private static final long OUTPUT_LIMIT = 1_000;

  /** What a run is asked to do, and what the script makes of it. */
  private static final class Execution {
    long seed;
    boolean control;
    int slowness;
    int number;

    String out = "42";
    int exit;
    long pid = PID;
    final List<Fact> facts = new ArrayList<>(List.of(Fact.HELD));
    final List<String> warnings = new ArrayList<>();
    final List<TraceEvent> events = new ArrayList<>();
  }

  @TempDir Path folder;
  private boolean setsTimingsAside = true;
  private Integer confirmations;

  @Test
  void theNumberOfConfirmationsCanBeChosenAndNoneIsAWarning() throws IOException {
    Consumer<Execution> program = run -> run.out = "result " + run.seed;
    setsTimingsAside = false;
    assertThat(shake(program).executions()).isEqualTo(12);

    confirmations = 1;
    assertThat(shake(program).executions()).isEqualTo(4);
    assertThat(shake(program).warnings()).isEmpty();

    confirmations = 0;
    ShakeResult unconfirmed = shake(program);
    assertThat(unconfirmed.executions()).isEqualTo(2);
    assertThat(unconfirmed.counterexample()).isNotNull();
    assertThat(unconfirmed.warnings()).singleElement().asString().contains("unconfirmed");
  }

  @Test
  void aNumberIsNotATimingForItsLabel() throws IOException {
    ShakeResult shaken = shake(run -> run.out = "elapsed: " + (run.seed == 0 ? 42 : 0) + " ms");

    assertThat(shaken.counterexample()).isNotNull();
  }

  @Test
  void whatASlowedProgramOrderChangesIsSetAsideUnlessTimingsAreKept() throws IOException {
    Consumer<Execution> program = run -> run.out = "42 " + (run.seed + 5L * (run.slowness - 1));
    ShakeResult shaken = shake(program);
    assertThat(shaken.counterexample()).isNull();
    assertThat(shaken.warnings()).isEmpty();
    assertThat(shaken.setAside()).singleElement().asString().contains("line 1");

    setsTimingsAside = false;
    assertThat(shake(program).counterexample()).isNotNull();
  }

  @Test
  void aResultBesideATimingIsStillCompared() throws IOException {
    assertThat(shake(run -> run.out = run.slowness + "," + run.seed).counterexample()).isNotNull();
  }

  @Test
  void aSlowedRunThatFailsSetsNothingAside() throws IOException {
    ShakeResult shaken =
        shake(
            run -> {
              run.exit = run.slowness - 1;
              run.out = run.exit == 0 ? "result " + run.seed : "too slow";
            });

    assertThat(shaken.counterexample()).isNotNull();
  }

  @Test
  void aNumberThatGrowsWithTheHoldIsATimingAndOneThatIsOnlyRandomIsNot() throws IOException {
    Consumer<Execution> idle = run -> run.facts.add(run.seed == 0 ? Fact.HELD : Fact.IDLED);
    ShakeResult timing = shake(idle.andThen(run -> run.out = "waited " + run.seed * run.slowness));
    ShakeResult garbage = shake(idle.andThen(run -> run.out = "" + run.seed * (100 + run.number)));

    assertThat(timing.counterexample()).isNull();
    assertThat(timing.setAside()).anyMatch(note -> note.contains("was not shaken"));
    assertThat(garbage.counterexample()).isNotNull();
  }

  @Test
  void aCountOfPollsExcusesNoLaterLine() throws IOException {
    ShakeResult shaken =
        shake(
            run -> {
              run.facts.add(Fact.REFUSED);
              run.out = "polls " + run.seed + "\n" + (run.seed == 0 || run.control ? 42 : 0);
            });

    assertThat(shaken.counterexample().change())
        .isEqualTo(new ResultChange.OutputChange(0, 2, "42", "0"));
  }

  @Test
  void anExitCodeThatVariesIsAWarningAndExcusesNoCrash() throws IOException {
    Consumer<Execution> flaky = run -> run.exit = run.number > 1 ? 1 : 0;

    assertThat(shake(flaky).warnings()).singleElement().asString().contains("different ways");
    assertThat(
            shake(flaky.andThen(run -> run.exit = run.seed > 0 ? 139 : run.exit)).counterexample())
        .isNotNull();
  }

  @Test
  void whatAnyRunDidNotSeeHoldOrKeepIsAWarning() throws IOException {
    assertThat(shake(_ -> {}).warnings()).isEmpty();
    assertWarns(
        "process 1 was killed", run -> run.warnings.add("process " + run.number + " was killed"));
    assertWarns("process 8 was checked, and not shaken", run -> run.pid = PID + 1);
    assertWarns("--trace-limit", run -> run.out = "x".repeat((int) OUTPUT_LIMIT));
    assertWarns("nothing that repeats", run -> run.out = "" + run.number);
    assertWarns(
        "enqueued no command", run -> run.facts.set(0, run.seed == 0 ? Fact.HELD : Fact.STARTED));
    var fault = new TraceEvent.Report(Fault.KERNEL_FAULT, Severity.ERROR, "bad", null, Origin.NONE);
    assertWarns(
        "only under other schedules: bad",
        run -> run.events.addAll(run.seed == 0 ? List.of() : List.of(fault)));
  }

  private void assertWarns(String text, Consumer<Execution> program) throws IOException {
    ShakeResult shaken = shake(program);
    assertThat(shaken.counterexample()).isNull();
    assertThat(shaken.warnings()).singleElement().asString().contains(text);
  }

  private ShakeResult shake(Consumer<Execution> program) throws IOException {
    return ScheduleSearch.run(
        new ScriptedRunner(program),
        new HookSet(
            List.of(
                new JavaRuntimeHook(
                    new JavaRuntimeHook.RuntimeOptions(null, false, false, "java", "")))),
        new SearchOptions(
            1, 1, new OutputFilter(setsTimingsAside, List.of()), false, confirmations),
        _ -> {});
  }

  private final class ScriptedRunner implements TrialRunner {
    private final Consumer<Execution> program;
    private int count;

    ScriptedRunner(Consumer<Execution> program) {
      this.program = program;
    }

    @Override
    public Trial run(TrialRequest request) throws IOException {
      var run = new Execution();
      run.seed = request.seed();
      run.control = request.control();
      run.slowness = request.slowness();
      run.number = ++count;
      program.accept(run);
      Path root = Files.createTempDirectory(folder, request.folderName());
      Files.writeString(
          Files.createDirectory(root.resolve("rank0")).resolve("stdout.log"), run.out);
      var sanitizer = new Sanitizer();
      sanitizer.accept(
          new TraceEvent.Header(1, TraceProducer.JAVA.source(), 0, run.pid, Origin.NONE));
      run.events.forEach(sanitizer);
      var outcome =
          new RunOutcome(
              new ExitStatus(ExitStatus.Reason.EXITED, run.exit, null),
              List.of(CheckedTrace.of("trace", sanitizer.finish(), 0)),
              List.of(),
              run.warnings.stream().map(RunWarning::of).toList(),
              List.of());
      return new Trial(
          new ShakenRun(run.seed, root, outcome),
          run.facts.stream().map(fact -> new ScheduleLog.Entry(PID, fact, 0)).toList());
    }

    @Override
    public int ranks() {
      return 1;
    }

    @Override
    public long outputLimit() {
      return OUTPUT_LIMIT;
    }

    @Override
    public int count() {
      return count;
    }
  }
}
