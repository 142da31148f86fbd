package dev.weir.intercept.virtualgpu.shake;

import static dev.weir.intercept.virtualgpu.shake.ScriptedDevice.DEFAULT;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.intercept.virtualgpu.shake.DeviceCommand.Role;
import dev.weir.schedule.CommandKey;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.ScheduleLog.Fact;
import dev.weir.schedule.SchedulePlan;
import dev.weir.schedule.SchedulePlan.Race;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The schedules of a virtual GPU's commands. */
class DeviceFeedTest {
  private static final long ORDER = 0;
  private static final long LAZY = 1;

  @TempDir Path folder;
  private final JobActivity job = new JobActivity();

  @ParameterizedTest
  @CsvSource({"0, fill add mul", "1, fill add", "2, fill mul add"})
  void programOrderThenLazyThenSideStreamsFirst(long seed, String expected) {
    ScriptedDevice device = device(seed);

    device.operator("fill", DEFAULT, "writes", "x");
    device.waitStream("side", DEFAULT);
    device.operator("add", DEFAULT, "reads", "x");
    device.operator("mul", "side", "writes", "x");
    device.synchronize(DEFAULT);

    assertThat(device.started).containsExactly(expected.split(" "));
  }

  static LongStream seeds() {
    return LongStream.range(0, 30);
  }

  @ParameterizedTest
  @MethodSource("seeds")
  void noScheduleBreaksAWaitOrChangesWhatASnapshotOfACorrectProgramHolds(long seed) {
    ScriptedDevice device = device(seed);

    device.operator("first", "side", "writes", "x");
    device.snapshot("x");
    device.waitStream(DEFAULT, "side");
    device.operator("second", DEFAULT, "writes", "x");
    device.synchronize(DEFAULT);

    assertThat(device.started).containsExactly("first", "snapshot of x", "second");
  }

  @Test
  void aRaceIsReversedBetweenWholeOperators() throws IOException {
    ScriptedDevice device = device(1, race("side", "sum", "zeros"));

    device.operator("sum", "side", "reads", "x");
    long scope = device.newScope();
    device.enqueue(Role.WORK, "zeros 1", DEFAULT, scope, scope);
    device.enqueue(Role.WORK, "zeros 2", DEFAULT, scope, scope);
    device.launch(scope, scope, "zeros", DEFAULT, "writes", "x");
    device.endScope(scope);

    assertThat(device.started).containsExactly("zeros 1", "zeros 2", "sum");
    assertThat(facts()).contains(Fact.REVERSED);
  }

  @Test
  void anOperatorThatWaitsForItselfReversesARaceToo() throws IOException {
    ScriptedDevice device = device(1, race("side", "mul", "item"));

    device.operator("mul", "side", "writes", "x");
    long scope = device.newScope();
    device.enqueue(Role.WORK, "copy", DEFAULT, scope, scope);
    device.synchronize(DEFAULT);
    device.launch(scope, scope, "item", DEFAULT, "reads", "x");
    device.endScope(scope);

    assertThat(device.started).containsExactly("copy");
    assertThat(facts()).contains(Fact.REVERSED);
  }

  @Test
  void aGraphsNodesKeepTheKeysAndTheFreedMemoryOfTheOperatorsThatCapturedThem() {
    ScriptedDevice device = device(1, race(DEFAULT, "add in graph", "other"));
    long mul = device.newScope();
    long add = device.newScope();

    device.trace(
        0,
        0,
        "{'op':'capture','graph':'g','buffer':'x','retained':true}\n{'op':'free','buffer':'x'}");

    long replay = device.newScope();
    device.enqueue(Role.WORK, "mul", DEFAULT, replay, mul);
    device.enqueue(Role.WORK, "add", DEFAULT, replay, add);
    device.launch(replay, mul, "mul in graph", DEFAULT, "writes", "x");
    device.launch(replay, add, "add in graph", DEFAULT, "reads", "x");
    device.endScope(replay);
    device.operator("other", "side", "writes", "x");

    assertThat(device.started).containsExactly("mul", "other", "add");
  }

  @Test
  void aCommandTakesThoseOfAnotherThreadsOpenOperatorAlongOnlyIfItFollowsThem() {
    ScriptedDevice device = device(ORDER);
    long open = device.newScope();
    device.enqueue(Role.WORK, "open", DEFAULT, open, open);

    device.operator("unrelated", "side", "writes", "y");
    device.operator("behind", DEFAULT, "writes", "x");

    assertThat(device.started).containsExactly("unrelated", "open", "behind");
  }

  @Test
  void aSnapshotReleasesNothingAndIsTakenByTheEndOfTheProcess() {
    ScriptedDevice device = device(LAZY);

    device.operator("mul", "side", "writes", "x");
    device.snapshot("x");
    device.snapshot("y");
    device.operator("sum", DEFAULT, "reads", "x");
    device.synchronize(DEFAULT);
    device.feed.onDrain();
    device.runReleased();

    assertThat(device.started).containsExactly("snapshot of y", "sum", "mul", "snapshot of x");
  }

  @Test
  void aSnapshotThatWaitsForAnUntracedCommandIsTakenBeforeItsMemoryIsOverwritten() {
    ScriptedDevice device = device(LAZY);

    device.enqueue(Role.WORK, "untraced", "side", 0, 0);
    device.snapshot("x");
    assertThat(device.started).isEmpty();
    device.operator("fill", DEFAULT, "writes", "x");
    device.synchronize(DEFAULT);

    assertThat(device.started).containsExactly("snapshot of x", "fill");
  }

  @Test
  void aHeldCollectiveIsReleasedOnlyWhenAnotherRankWaitsInOneAndTheJobIsIdle() {
    ScriptedDevice holding = device(LAZY);
    ScriptedDevice waiting = device(LAZY);
    holding.operator(Role.COLLECTIVE, "all_reduce", "nccl", "writes", "x");
    holding.operator("mul", DEFAULT, "writes", "y");
    holding.pass(2_500, false);
    waiting.operator(Role.COLLECTIVE, "all_reduce", "nccl", "writes", "x");
    waiting.synchronize("nccl");
    holding.pass(100, true);
    assertThat(holding.started).isEmpty();

    holding.pass(2_000, false);

    assertThat(holding.started).containsExactly("all_reduce");
  }

  @Test
  void aCollectiveHoldsTheHostWhileAnotherRankIsBusyAndNotOnceThatIsIdle() {
    ScriptedDevice early = device(ORDER);
    ScriptedDevice late = device(ORDER);
    early.operator(Role.COLLECTIVE, "all_reduce", "nccl", "writes", "x");
    early.pause();

    for (int millis = 0; millis < 2_000; millis++) {
      late.pass(1, true);
      early.pass(1, false);
    }
    assertThat(early.started).containsExactly("all_reduce");

    early.pass(300, false);
    assertThat(early.started).containsExactly("all_reduce", "resumed");
  }

  @Test
  void inProgramOrderWorkOvertakesABlockedCollectiveOnlyIfTheyShareNoMemory() {
    ScriptedDevice device = device(ORDER);
    long collective = device.operator(Role.COLLECTIVE, "all_reduce", "nccl", "writes", "x");
    device.pass(300, false);

    device.operator("mul", DEFAULT, "writes", "y");
    device.operator("sum", DEFAULT, "reads", "x");
    assertThat(device.started).containsExactly("all_reduce", "mul");
    device.feed.onFinished(collective);
    device.runReleased();

    assertThat(device.started).containsExactly("all_reduce", "mul", "sum");
  }

  @Test
  void aGroupsCollectivesOnSeveralDevicesStartTogether() {
    ScriptedDevice device = device(LAZY);
    device.enqueue(Role.COLLECTIVE, "on 0", DEFAULT, 0, 0);
    device.enqueue(Role.COLLECTIVE, "on 1", "default_stream_1", 0, 0);
    device.pause();

    device.synchronize(DEFAULT);

    assertThat(device.started).containsExactly("on 0", "on 1");
  }

  @Test
  void coalescedCollectivesGiveTheirKeysToTheCommandThatEndsTheBatch() {
    ScriptedDevice device = device(1, race("nccl", "irecv", "sum"));
    long scope = device.newScope();
    device.trace(
        scope,
        scope,
        "{'op':'collective','kind':'receive','name':'irecv','group':'0','rank':0,'peer':1,'caller':'default_stream','stream':'nccl','outputs':[{'buffer':'x'}]}");
    device.endScope(scope);
    device.enqueue(Role.COLLECTIVE, "batch", "nccl", 0, 0);
    device.pause();

    device.operator("sum", DEFAULT, "reads", "x");

    assertThat(device.started).containsExactly("sum", "batch");
  }

  private ScriptedDevice device(long seed, Race... races) {
    return new ScriptedDevice(
        new SchedulePlan(seed, List.of(races), false, Duration.ofMinutes(1), folder.resolve("log")),
        job);
  }

  private static Race race(String stream, String earlier, String later) {
    return new Race(
        CommandKey.key(stream, List.of()),
        CommandKey.key(earlier, List.of()),
        CommandKey.key(later, List.of()));
  }

  private List<Fact> facts() throws IOException {
    return ScheduleLog.read(folder.resolve("log")).stream().map(ScheduleLog.Entry::fact).toList();
  }
}
