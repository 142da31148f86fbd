package dev.weir.base.rank;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileRendezvousTest {
  private static final Duration AMPLE = Duration.ofMinutes(1);
  private static final byte[] NOTHING = {};

  @TempDir Path run;

  @Test
  void everyRankGetsEveryContributionOfEachRoundInRankOrder() throws Exception {
    var ranks = new ArrayList<Callable<List<String>>>();
    for (int rank = 0; rank < 3; rank++) {
      var rendezvous = new FileRendezvous(run, rank, 3);
      String name = "abc".substring(rank, rank + 1);
      ranks.add(
          () ->
              List.of(
                  gather(rendezvous, name + 1),
                  gather(rendezvous, ""),
                  gather(rendezvous, name + 3)));
    }

    try (var threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<List<String>> rounds : threads.invokeAll(ranks)) {
        assertThat(rounds.get()).containsExactly("a1,b1,c1", ",,", "a3,b3,c3");
      }
    }
    assertThat(FileRendezvous.folderOf(run).toFile().list())
        .as("one file for each process, and one for its last round")
        .hasSize(6);
  }

  @Test
  void aRanksSecondProcessDoesNotMeetAnothersFirst() throws IOException {
    assertThatIOException()
        .isThrownBy(
            () -> new FileRendezvous(run, 1, 2).allGather(NOTHING, Duration.ZERO, () -> {}));
    var first = new FileRendezvous(run, 0, 2);
    var second = new FileRendezvous(run, 0, 2);

    assertThat(first.allGather(NOTHING, Duration.ZERO, () -> {})).hasSize(2);
    assertThatIOException()
        .isThrownBy(() -> second.allGather(NOTHING, Duration.ZERO, () -> {}))
        .withMessageStartingWith("rank 1 did not come");
  }

  @Test
  void theRanksThatAreLateAreNamed() {
    assertThatIOException()
        .isThrownBy(
            () -> new FileRendezvous(run, 1, 5).allGather(NOTHING, Duration.ofMillis(5), () -> {}))
        .withMessageStartingWith("ranks 0, 2-4 ")
        .withMessageEndingWith("within 0.005 s");
  }

  @Test
  void aRankThatHasEndedIsNotWaitedFor() throws IOException {
    FileRendezvous.markEnded(run, 2);

    assertThatIOException()
        .isThrownBy(() -> new FileRendezvous(run, 0, 3).allGather(NOTHING, AMPLE, () -> {}))
        .withMessageStartingWith("rank 2 ended");
  }

  @Test
  void aRankThatContributedBeforeItEndedStillCounts() throws IOException {
    assertThatIOException()
        .isThrownBy(
            () ->
                new FileRendezvous(run, 1, 2)
                    .allGather("b".getBytes(UTF_8), Duration.ZERO, () -> {}));
    FileRendezvous.markEnded(run, 1);

    assertThat(gather(new FileRendezvous(run, 0, 2), "a")).isEqualTo("a,b");
  }

  @Test
  void anInterruptEndsTheWaitAndStaysSet() throws IOException {
    var rendezvous = new FileRendezvous(run, 0, 2);
    Thread.currentThread().interrupt();
    try {
      assertThatIOException()
          .isThrownBy(() -> rendezvous.allGather(NOTHING, AMPLE, () -> {}))
          .withMessageContaining("interrupted");
    } finally {
      assertThat(Thread.interrupted()).isTrue();
    }
  }

  private static String gather(FileRendezvous rendezvous, String text) throws IOException {
    return String.join(
        ",",
        rendezvous.allGather(text.getBytes(UTF_8), AMPLE, () -> {}).stream()
            .map(bytes -> new String(bytes, UTF_8))
            .toList());
  }
}
