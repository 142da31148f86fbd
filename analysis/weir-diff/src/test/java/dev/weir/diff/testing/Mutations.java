package dev.weir.diff.testing;

import static dev.weir.diff.testing.SampleFiles.write;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.summary.TensorSummary;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.SplittableRandom;
import java.util.regex.Pattern;

/** Damages input in seeded ways. Each time it must be read or refused by name, in little memory. */
public final class Mutations {
  private static final int ROUNDS = Integer.getInteger("weir.mutations", 200);
  private static final long MOST_BYTES = 32 << 20;
  private static final List<String> NASTY =
      List.of(
          "\0",
          "\u00ff",
          "\u007f",
          "\u0080",
          "\u00ff\u00ff\u00ff\u007f",
          "\u00ff".repeat(8),
          "9".repeat(12),
          "-1",
          "null",
          "[]",
          "{}",
          "\"\"",
          "1e999",
          "/");

  /** Gives a file's new bytes from its old ones, both as Latin-1 text. */
  public interface Damage {
    String apply(String original, SplittableRandom random) throws IOException;
  }

  private Mutations() {}

  /** Damages a copy of a file or a folder, which is made in {@code scratch}. */
  public static void assertSurvived(Path good, Path scratch) throws IOException {
    Path target = Files.createDirectories(scratch).resolve(good.getFileName());
    try (var all = Files.walk(good)) {
      for (Path each : all.toList()) {
        Files.copy(each, target.resolve(good.relativize(each)));
      }
    }
    assertSurvived(good, target, Mutations::mutate);
  }

  /**
   * Damages one of the files at {@code target} in each round, and compares it with {@code good}.
   */
  public static void assertSurvived(Path good, Path target, Damage damage) throws IOException {
    List<Path> files;
    try (var all = Files.walk(target)) {
      files = all.filter(Files::isRegularFile).sorted().toList();
    }
    var threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    int refused = 0;
    for (int seed = 0; seed < ROUNDS; seed++) {
      var random = new SplittableRandom(seed);
      Path file = files.get(random.nextInt(files.size()));
      String original = Files.readString(file, StandardCharsets.ISO_8859_1);
      write(file, damage.apply(original, random));
      long before = threads.getTotalThreadAllocatedBytes();
      try {
        TensorSummary.of(TensorSetReader.read(target), 1, new ReadProgress());
        SampleFiles.compare(CompareOptions.STANDARD, good, target);
      } catch (IOException failure) {
        refused++;
        assertThat(failure.getMessage())
            .as("seed %s", seed)
            .contains(target.getParent().toString())
            .doesNotContain(": null", "Exception");
      } catch (RuntimeException crash) {
        throw new AssertionError("seed " + seed + " of " + file, crash);
      }
      assertThat(threads.getTotalThreadAllocatedBytes() - before)
          .as("seed %s", seed)
          .isLessThan(MOST_BYTES);
      write(file, original);
    }
    assertThat(refused).isBetween(ROUNDS / 10, ROUNDS - 1);
  }

  /** Makes up to three random edits. */
  public static String mutate(String original, SplittableRandom random) {
    var bytes = new StringBuilder(original);
    for (int edits = random.nextInt(1, 4); edits > 0 && !bytes.isEmpty(); edits--) {
      int at = random.nextInt(bytes.length());
      String nasty = NASTY.get(random.nextInt(NASTY.size()));
      switch (random.nextInt(8)) {
        case 0 -> bytes.setLength(at);
        case 1 -> bytes.insert(at, nasty);
        case 2 -> bytes.delete(at, at + random.nextInt(1, 9));
        case 3 -> bytes.replace(at, at + nasty.length(), nasty);
        case 4 -> {
          var value =
              Pattern.compile("(?<=: ?)(\"[^\"]*\"|[0-9.]+|\\[[0-9,]*])").matcher(bytes.toString());
          if (value.find(at)) {
            bytes.replace(value.start(), value.end(), nasty);
          }
        }
        case 5 -> bytes.setCharAt(at, (char) (bytes.charAt(at) ^ (1 << random.nextInt(8))));
        default -> bytes.setCharAt(at, (char) random.nextInt(256));
      }
    }
    return bytes.toString();
  }
}
