package dev.weir.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** When a hang ends a run. The run's clock is passed in, so nothing here waits. */
class LiveMatchTest {
  private static final Duration AN_HOUR = Duration.ofHours(1);

  private final List<String> notices = new ArrayList<>();

  @Test
  void aCertainDeadlockStopsTheJobAfterItsGrace() throws Exception {
    LiveMatch match = match(SuppressionSet.NONE, false);
    receiveFromEachOther(match, false);

    assertThat(match.mustStop(Duration.ZERO)).isFalse();
    assertThat(match.mustStop(Duration.ofMillis(50))).isFalse();
    assertThat(match.mustStop(Duration.ofSeconds(5))).isTrue();
  }

  @Test
  void aJobThatIsKeptIsAnnouncedOnceWithItsProcesses() throws Exception {
    LiveMatch match = match(SuppressionSet.NONE, true);
    receiveFromEachOther(match, false);

    assertNeverStops(match);
    assertThat(notices)
        .singleElement()
        .asString()
        .startsWith("deadlock of ranks 0, 1 at train.py:5")
        .contains("rank 0 is process 100; rank 1 is process 101");
  }

  @Test
  void aWaitWithItsOwnTimeoutIsOnlyANotice() throws Exception {
    LiveMatch match = match(SuppressionSet.NONE, false);
    receiveFromEachOther(match, true);

    assertNeverStops(match);
    assertThat(notices).singleElement().asString().startsWith("probable deadlock of ranks 0, 1");
  }

  @Test
  void aSuppressedDeadlockStopsNothing() throws Exception {
    LiveMatch match = match(SuppressionSet.parse("kind=deadlock", "rules"), false);
    receiveFromEachOther(match, false);

    assertNeverStops(match);
    assertThat(notices).isEmpty();
  }

  @Test
  void aSlowRankStopsNothing() throws Exception {
    LiveMatch match = match(SuppressionSet.NONE, false);
    feed(match, 0, receive(1, false));
    feed(match, 1, "");

    assertNeverStops(match);
    assertThat(notices).isEmpty();
  }

  private LiveMatch match(SuppressionSet rules, boolean keepsDeadlocked) {
    return new LiveMatch(rules, true, keepsDeadlocked, new LiveNotices(notices::add));
  }

  private static void assertNeverStops(LiveMatch match) {
    for (int hours = 0; hours < 3; hours++) {
      assertThat(match.mustStop(AN_HOUR.multipliedBy(hours))).isFalse();
    }
  }

  private static void receiveFromEachOther(LiveMatch match, boolean timed) throws Exception {
    feed(match, 0, receive(1, timed));
    feed(match, 1, receive(0, timed));
  }

  private static String receive(int peer, boolean timed) {
    return """
        {"op":"collective_enter","call":1,"group":"0","kind":"receive","peer":%s,"site":["train.py:5"]}
        {"op":"stall","threads":[{"thread":"MainThread","site":["train.py:5"],"waits":[1],"timed":%s}]}
        """
        .formatted(peer, timed);
  }

  /** Feeds the start of a trace, as of a process that is still running. */
  private static void feed(LiveMatch match, int rank, String events) throws Exception {
    String start =
        """
        {"op":"trace","version":1,"rank":%1$s}
        {"op":"group_join","group":"0","rank":%1$s,"members":[0,1],"backend":"gloo"}
        """
            .formatted(rank);
    byte[] trace = (start + events).getBytes(StandardCharsets.UTF_8);
    TraceCheck check = match.start("rank" + rank, 100L + rank);
    var reader = new TraceReader(new ByteArrayInputStream(trace), "trace");
    for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
      check.accept(event);
    }
  }
}
