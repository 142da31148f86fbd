package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.write;
import static dev.weir.diff.testing.SampleFiles.zip;

import dev.weir.diff.testing.Mutations;
import dev.weir.diff.testing.SampleFiles;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** However a file is damaged, it is read or refused by name, in little memory. */
class DamagedInputTest {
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
    Mutations.assertSurvived(
        good,
        target,
        (original, random) ->
            format.equals("pickle")
                ? SampleFiles.torchZip(Mutations.mutate(SampleFiles.transposedPickle(), random))
                : Mutations.mutate(original, random));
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
