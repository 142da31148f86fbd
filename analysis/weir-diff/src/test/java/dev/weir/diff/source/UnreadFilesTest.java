package dev.weir.diff.source;

import static dev.weir.diff.testing.SampleFiles.floats;
import static dev.weir.diff.testing.SampleFiles.npy;
import static dev.weir.diff.testing.SampleFiles.safetensors;
import static dev.weir.diff.testing.SampleFiles.unreadInput;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Diff;
import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.testing.ReadWarnings;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The files of a folder that no reader claims. */
class UnreadFilesTest {
  @TempDir Path folder;
  private Path expected;
  private Path actual;

  @BeforeEach
  void writeOneEqualFile() throws IOException {
    expected = write("e/input.npy", npy(1)).getParent();
    actual = write("a/input.npy", npy(1)).getParent();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "model/__0_0.shard",
        "model/.metadata",
        "m.weights",
        "m.weights.engine",
        "logits.bin",
        "weights",
        "m.npy.gz",
        "M.NPY",
        ".m.npy",
        ".hidden/m.npy",
        "m.data-00000-of-00001",
        "binary.log",
        "config.json"
      })
  void whatCouldHoldTensorsPassesOnlyIfItsBytesAreEqual(String name) throws IOException {
    write("e/" + name, floats(1, 2));
    assertThat(unreadInput(expected, actual)).containsExactly(name + " only_expected!");
    assertThat(unreadInput(actual, expected)).containsExactly(name + " only_actual!");

    write("a/" + name, floats(1, 2));
    assertThat(unreadInput(expected, actual)).containsExactly(name + " equal");
    Diff.standard().assertClose(expected, actual);

    write("a/" + name, floats(1, 3));
    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .isInstanceOf(AssertionError.class)
        .hasMessageContainingAll("inconclusive", "`" + name + "`", "its bytes differ");
    assertThat(ReadWarnings.ofReading(actual)).contains(name);
    assertThat(TensorFiles.read(actual)).containsOnlyKeys("input");
    assertThat(TensorFiles.read(actual, name)).containsOnlyKeys("input");

    write("a/input.npy", npy(2));
    assertThatThrownBy(() -> Diff.standard().assertClose(expected, actual))
        .hasMessageContainingAll("different", "`input`", "`" + name + "`");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          IDENTICAL    | config.json              | {"mean": [0.48, 0.45, 0.4%s]}
          IDENTICAL    | trainer_state.json       | {"loss": %s}
          IDENTICAL    | all_results.json         | {"runtime": 1.%s, "epoch": 2.0, "loss": 0.5}
          IDENTICAL    | logs/train.log.1         | 1.0 2.0 3.0 %s
          IDENTICAL    | hparams.yaml             | lr: 0.%s
          IDENTICAL    | results.csv              | Run 7\\nepoch,loss\\n0.0,1.0,0.%s
          IDENTICAL    | notes.txt                | run %s
          IDENTICAL    | iteration.txt            | 10%s
          IDENTICAL    | latest                   | global_step%s
          IDENTICAL    | events.out.tfevents.1.h  | \\0\\0%s
          IDENTICAL    | .git/objects/ab          | \\0%s
          IDENTICAL    | log_rank0.txt            | 1.0 2.0 3.%s
          IDENTICAL    | options.json             | {"betas": [0.9, 0.99, 0.%s]}
          IDENTICAL    | train.log.rank0          | run %s
          IDENTICAL    | workerlog.0              | run %s
          IDENTICAL    | job.o1234                | run %s
          INCONCLUSIVE | log_probs.txt            | 1.0 2.0 3.%s
          INCONCLUSIVE | vocab_embeddings.txt     | 1.0 2.0 3.%s
          INCONCLUSIVE | logits.txt               | 1.0e+00\\n2.0e+0%s
          INCONCLUSIVE | ids.csv                  | a,b\\n1,2\\n3,4\\n5,6\\n7,%s
          INCONCLUSIVE | weights.json             | {"w": [[0.5, 1.5], [2.5, %s]]}
          INCONCLUSIVE | model.pickle             | (lp0\\nF%s
          """)
  void textIsHarmlessUnlessItHoldsAnArray(Verdict verdict, String name, String text)
      throws IOException {
    write("e/" + name, text.translateEscapes().formatted(1));
    write("a/" + name, text.translateEscapes().formatted(2));

    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(verdict);
    assertThat(unreadInput(expected, actual)).hasSize(1);
    assertThat(SampleFiles.compare(CompareOptions.STANDARD, expected, actual).warnings()).isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          INCONCLUSIVE | out.txt     | 0     | out[7] = 0.%s
          INCONCLUSIVE | out.txt     | 0     | (1.0e+00+2.%se+00j)
          INCONCLUSIVE | out.csv     | 0     | image,0.%s
          INCONCLUSIVE | out.txt     | 10000 | 0.%s
          INCONCLUSIVE | out.txt     | 90000 | 0.%s
          INCONCLUSIVE | weights.yml | 0     | 0.%s,
          IDENTICAL    | train.txt   | 0     | 12:00:01 INFO loss 0.%s
          IDENTICAL    | run.yml     | 0     | - rate: 0.%s
          """)
  void manyNumbersAreAnArrayInAnyLayoutButALogs(
      Verdict verdict, String name, int comments, String line) throws IOException {
    String preamble = "# some remark\n".repeat(comments);
    write("e/" + name, preamble + (line.formatted(1) + "\n").repeat(40));
    write("a/" + name, preamble + (line.formatted(2) + "\n").repeat(40));

    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(verdict);
  }

  @Test
  void aDifferenceInTheLastByteOfALongFileIsSeen() throws IOException {
    write("e/m.weights", "\0".repeat(600_000) + "a");
    write("a/m.weights", "\0".repeat(600_000) + "b");

    assertThat(unreadInput(expected, actual)).containsExactly("m.weights different!");
  }

  @Test
  void anEmptyFileHoldsNothingButDoesNotExcuseItsCounterpart() throws IOException {
    write("e/m.weights", "");
    write("e/done", "");
    write("a/m.weights", floats(1));

    assertThat(unreadInput(expected, actual))
        .containsExactly("done only_expected", "m.weights different!");
  }

  @Test
  void whatCannotBeOpenedIsNeverKnownToBeEqual() throws IOException {
    for (Path side : new Path[] {expected, actual}) {
      Files.createSymbolicLink(side.resolve("broken.bin"), Path.of("absent"));
      Files.createSymbolicLink(side.resolve("circle"), Path.of("circle"));
      Files.createSymbolicLink(side.resolve("debug.log"), Path.of("absent"));
      Files.createSymbolicLink(side.resolve("here"), Path.of("."));
      try (var socket = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
        socket.bind(UnixDomainSocketAddress.of(side.resolve("socket")));
      }
    }

    assertThat(unreadInput(expected, actual))
        .containsExactly(
            "broken.bin unknown!",
            "circle unknown!",
            "debug.log unknown",
            "here unknown",
            "socket unknown!");
  }

  @ParameterizedTest
  @CsvSource({
    "only, input, IDENTICAL",
    "only, in*, IDENTICAL",
    "only, *, INCONCLUSIVE",
    "only, *put, INCONCLUSIVE",
    "exclude, sub/m.engine, IDENTICAL",
    "exclude, *.engine, IDENTICAL",
    "exclude, sub/m, IDENTICAL",
    "exclude, sub/m/*, IDENTICAL",
    "exclude, sub/m/bias*, INCONCLUSIVE",
    "exclude, *.weight, INCONCLUSIVE"
  })
  void aFilterDropsAFileOnlyIfItDropsAllThatCouldBeInIt(
      String option, String pattern, Verdict verdict) throws IOException {
    write("e/sub/m.engine", floats(1));
    write("a/sub/m.engine", floats(2));
    Diff diff =
        option.equals("only") ? Diff.standard().only(pattern) : Diff.standard().exclude(pattern);

    assertThat(diff.verdict(expected, actual)).isEqualTo(verdict);
    assertThat(Diff.standard().only("input", "sub/m/w").verdict(expected, actual))
        .isEqualTo(Verdict.INCONCLUSIVE);
  }

  @Test
  void aRenamePairsFilesAndNeverSeparatesThem() throws IOException {
    write("e/old.engine", floats(1));
    write("a/new.engine", floats(1));
    write("e/m.weights", floats(2));
    write("a/m.weights", floats(2));

    assertThat(Diff.standard().verdict(expected, actual)).isEqualTo(Verdict.INCONCLUSIVE);
    assertThat(Diff.standard().rename("new", "old").rename("^m\\.", "").verdict(expected, actual))
        .isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void aFolderWithNothingReadableNamesWhatItHas() throws IOException {
    Path checkpoint = write("dcp/__0_0.shard", floats(1)).getParent();

    assertThatThrownBy(() -> Diff.standard().verdict(checkpoint, checkpoint))
        .hasMessageContainingAll("holds no tensors that Weir reads", "`__0_0.shard`");
  }

  @Test
  void aShardThatItsIndexLeavesOutIsNotLost() throws IOException {
    for (String side : new String[] {"e", "a"}) {
      write(side + "/m-00001-of-00002.safetensors", safetensors(Map.of("x", new float[] {1})));
      write(
          side + "/m-00002-of-00002.safetensors",
          safetensors(Map.of("y", new float[] {side.charAt(0)})));
      write(
          side + "/m.safetensors.index.json",
          "{\"weight_map\": {\"x\": \"m-00001-of-00002.safetensors\"}}");
    }
    String index = "m.safetensors.index.json";

    assertThat(unreadInput(expected.resolve(index), actual.resolve(index)))
        .containsExactly("(unlisted m-00002-of-00002.safetensors) different!");
    assertThat(Diff.standard().verdict(expected, actual).agrees()).isFalse();
  }

  @Test
  void twinLinksAndDeepFoldersAreRefusedAtTheirLimits() throws IOException {
    for (int level = 0; level < 26; level++) {
      Path here = Files.createDirectories(folder.resolve("twins/" + level));
      Files.createSymbolicLink(here.resolve("left"), Path.of("../" + (level + 1)));
      Files.createSymbolicLink(here.resolve("right"), Path.of("../" + (level + 1)));
    }
    write("twins/26/x.npy", npy(1));
    write("deep/" + "d/".repeat(128) + "x.npy", npy(1));

    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("twins/0")))
        .hasMessageContaining("in more than 1,000 ways, which is the limit");
    assertThat(TensorFiles.read(folder.resolve("twins/22"))).hasSize(16);
    assertThat(TensorFiles.read(folder.resolve("deep"))).hasSize(1);
    write("deep/" + "d/".repeat(129) + "x.npy", npy(1));
    assertThatThrownBy(() -> TensorFiles.read(folder.resolve("deep")))
        .hasMessageContaining("nested more than 128 deep");
  }

  private Path write(String name, String bytes) throws IOException {
    return SampleFiles.write(folder.resolve(name), bytes);
  }
}
