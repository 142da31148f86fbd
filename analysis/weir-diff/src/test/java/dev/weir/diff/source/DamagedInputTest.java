package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.write;
import static dev.weir.diff.testing.SampleFiles.zip;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.summary.TensorSummary;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.regex.Pattern;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** However a file is damaged, it is read or refused by name, in little memory. */
class DamagedInputTest {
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

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "npy",
        "stored",
        "deflated",
        "safetensors",
        "shards",
        "pickle",
        "zip",
        "legacy",
        "checkpoint",
        "mxrec",
        "msprobe",
        "weir",
        "statistics"
      })
  void noDamageCrashesAReader(String format) throws IOException {
    Path good = sample(format, folder.resolve("good"));
    Path target = sample(format, folder.resolve("bad"));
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
      write(
          file,
          format.equals("pickle")
              ? SampleFiles.torchZip(mutate(SampleFiles.transposedPickle(), random))
              : mutate(original, random));
      long before = threads.getTotalThreadAllocatedBytes();
      try {
        TensorSummary.of(TensorSetReader.read(target), 1, new ReadProgress());
        SampleFiles.compare(CompareOptions.STANDARD, good, target);
      } catch (IOException failure) {
        refused++;
        assertThat(failure.getMessage())
            .as("seed %s", seed)
            .contains(folder.toString())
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

  private static String mutate(String original, SplittableRandom random) {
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

  private static Path sample(String format, Path into) throws IOException {
    String matrix = npy(">f4", true, "2, 3", floats(1, 2, 3, 4, 5, 6));
    String tensors = SampleFiles.safetensors(Map.of("a", new float[] {1, 2}, "b", new float[] {3}));
    Path file = into.resolve("file");
    return switch (format) {
      case "npy" -> write(file, matrix);
      case "stored", "deflated" ->
          write(file, zip(format.equals("deflated"), Map.of("a.npy", matrix, "b.npy", npy(1, 2))));
      case "safetensors" -> write(file, tensors);
      case "shards" -> {
        write(into.resolve("s.safetensors"), tensors);
        yield write(
                into.resolve("m.safetensors.index.json"),
                "{\"weight_map\": {\"a\": \"s.safetensors\"}}")
            .getParent();
      }
      case "pickle", "zip" -> write(file, SampleFiles.torchZip(SampleFiles.transposedPickle()));
      case "legacy" -> write(file, SampleFiles.torchLegacy(SampleFiles.transposedPickle()));
      case "checkpoint" -> {
        // With no checksums, the damage reaches what they guard.
        Path index =
            SampleFiles.checkpoint(Files.createDirectories(into).resolve("m"), true, "x", 1, 2);
        var bytes = new StringBuilder(Files.readString(index, StandardCharsets.ISO_8859_1));
        int second = bytes.charAt(bytes.length() - 46);
        bytes
            .replace(second - 4, second, "\0\0\0\0")
            .replace(bytes.length() - 52, bytes.length() - 48, "\0\0\0\0");
        yield write(index, bytes.toString()).getParent();
      }
      case "mxrec" -> MxRecReaderTest.writeRun(into);
      case "msprobe" ->
          MsprobeReaderTest.writeRun(
              into, "step0/rank0", "'Max': 1.0, 'md5': 'ab', 'data_name': 'x.pt'");
      default -> {
        DumpOptions options = DumpOptions.steps("1").rank(0, 1);
        try (Dump dump = Dump.open(into, format.equals("weir") ? options : options.statistics())) {
          dump.add("x", Tensor.of(new float[] {1, 2}));
          dump.addTable("t", Tensor.of(new long[] {2, 1}), Tensor.of(new float[] {1, 2}, 2, 1));
        }
        yield into;
      }
    };
  }
}
