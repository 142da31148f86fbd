package dev.weir.benchmarks;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.MemoryStatistics;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * How tightly the pool packs is a count and not a timing, so it can be tested as well as measured.
 */
class RecordedAllocationsTest {
  @Test
  void aTransformersTrainingUsesNineTenthsOfWhatIsReserved() throws IOException {
    Path file =
        Path.of(
            System.getProperty("weir.root"), "../shared/data/allocations/transformer-training.csv");
    assumeTrue(Files.exists(file), file + " is absent");

    assertPacksTightly(file);
  }

  /** Each layer keeps an activation for the backward pass, and frees a temporary at once. */
  @Test
  void syntheticStepsOfChangingLengthUseNineTenthsOfWhatIsReserved(@TempDir Path folder)
      throws IOException {
    var random = new SplittableRandom(1);
    var rows = new ArrayList<>(List.of("action,id,bytes"));
    var kept = new ArrayDeque<Integer>();
    for (int step = 0; step < 10; step++) {
      long tokens = random.nextInt(400, 512);
      for (int layer = 0; layer < 400; layer++) {
        int id = rows.size();
        rows.add("alloc,t," + tokens * 16_384);
        rows.add("alloc," + id + "," + tokens * (layer % 4 == 0 ? 64 : 4_096));
        rows.add("free,t,0");
        kept.push(id);
      }
      while (!kept.isEmpty()) {
        rows.add("free," + kept.pop() + ",0");
      }
    }

    assertPacksTightly(Files.write(folder.resolve("steps.csv"), rows));
  }

  private static void assertPacksTightly(Path file) throws IOException {
    MemoryStatistics statistics = RecordedAllocations.replay(file);

    assertThat((double) statistics.peakLiveBytes() / statistics.peakReservedBytes())
        .isBetween(0.9, 1.0);
  }
}
