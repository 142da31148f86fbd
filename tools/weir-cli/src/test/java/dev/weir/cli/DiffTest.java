package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DiffTest {
  @TempDir Path folder;

  @BeforeEach
  void dumpTwoRuns() throws IOException {
    for (String side : new String[] {"e", "a"}) {
      try (Dump dump = Dump.open(folder.resolve(side), DumpOptions.steps("1").rank(0, 1))) {
        dump.add(
            "w", Tensor.of(new float[] {0, 1, Float.NaN, 3, Float.NEGATIVE_INFINITY, 5}, 2, 3));
        dump.add(
            "x", Tensor.of(new double[] {-1, side.equals("e") ? 2 : Double.POSITIVE_INFINITY}));
        dump.add("ids", Tensor.of(new long[] {Long.MAX_VALUE, Long.MAX_VALUE - 1}));
      }
    }
  }

  @Test
  void aDifferenceIsExitOneInEveryFormatWithOrWithoutTheArgumentParser() {
    assertThat(weir("diff /e /a")).isEqualTo(weir("diff --format text /e /a"));
    for (String format : List.of("text", "json", "csv")) {
      assertThat(weir("diff --format " + format + " /e /a").exit()).isOne();
    }
    assertThat(weir("show --format csv /e").out()).startsWith("name,step,rank,dtype");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --exact    | 1.0000001 | round-off | 1 | 0
          --rtol 0.5 | 1.25      | fault     | 0 | 1
          --common   | 1.25      | fault     | 1 | 1
          --exact    | 1         | identical | 0 | 0
          """)
  void allowingRoundOffMakesTheExitCodeFollowTheAssessment(
      String option, float factor, String assessment, int byVerdict, int byAssessment)
      throws IOException {
    dumpScaled("good", 1);
    dumpScaled("other", factor);
    String arguments = option + " /good /other";

    CommandResult plain = weir("diff " + arguments);
    assertThat(plain.out()).startsWith(assessment + ": ");
    assertThat(plain.out().contains("--allow-round-off")).isEqualTo(byVerdict != byAssessment);
    assertThat(plain.exit()).isEqualTo(byVerdict);
    for (String command : List.of("diff", "diff --format json", "report --out /page.html")) {
      assertThat(weir(command + " --allow-round-off " + arguments).exit()).isEqualTo(byAssessment);
    }
    assertThat(json(weir("diff --format json " + arguments)).get("assessment").string())
        .isEqualTo(assessment);
  }

  @Test
  void whatWasNotComparedNeverPassesAsRoundOff() throws IOException {
    dumpScaled("good", 1);
    dumpScaled("other", 1.0000001f);
    Files.writeString(folder.resolve("other/rank0/dump/step1/m.weights"), "\0");

    CommandResult result = weir("diff --allow-round-off /good /other");
    assertThat(result.out()).startsWith("inconclusive");
    assertThat(result.exit()).isEqualTo(2);
    CommandResult different = weir("diff --allow-round-off --exact /good /other");
    assertThat(different.out()).startsWith("unsure").contains("not compared: ");
    assertThat(different.exit()).isOne();
  }

  private void dumpScaled(String run, float factor) throws IOException {
    var random = new Random(1);
    float[] input = new float[256];
    float[] output = new float[input.length];
    for (int i = 0; i < input.length; i++) {
      input[i] = (float) random.nextGaussian();
      output[i] = 3 * input[i] * factor;
    }
    try (Dump dump = Dump.open(folder.resolve(run), DumpOptions.steps("1").rank(0, 1))) {
      dump.add("fc.input", Tensor.of(input));
      dump.add("fc.output", Tensor.of(output));
    }
  }

  @Test
  void aWarningFailsOnlyUnderStrict() {
    assertThat(weir("diff /e /e").out())
        .startsWith("identical")
        .contains("NaN, which first appears in `w` at step 1 on rank 0, at [0, 2]");
    assertThat(weir("diff /e /e").exit()).isZero();
    assertThat(weir("diff --strict /e /e").exit()).isOne();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          diff /e /absent               | absent: no such file or directory
          diff /e                       | ACTUAL
          diff --exact --rtol 1 /e /a   | cannot be given with --rtol
          diff --atol -1 /e /a          | finite and not negative
          diff --rename (=x /e /a       | is not a regular expression
          diff --rename x /e /a         | is not REGEX=TEXT
          diff --steps 2 /e /a          | no tensor has a partner
          diff --threads 0 /e /a        | --threads must be from 1
          show --only z /e              | no tensor that the filters choose
          show /e/dump_info.json        | holds no tensors
          run --dump 0 -- true          | counted from 1
          """)
  void badUsageIsOneLineAndExitTwo(String arguments, String cause) {
    CommandResult result = weir(arguments);

    assertThat(result.err()).contains(cause).hasLineCount(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.exit()).isEqualTo(2);
  }

  @Test
  void unreadDataThatDiffersIsExitTwoAndIsNamedInEveryFormat() throws IOException {
    writeFolder("one", "\0first");
    writeFolder("other", "\0second");

    CommandResult text = weir("diff /one /other");
    assertThat(text.out())
        .startsWith("inconclusive")
        .contains("not compared: `=m.weights`", "its bytes differ", "`train.log` (differs)");
    assertThat(text.exit()).isEqualTo(2);
    Json json = json(weir("diff --format json /one /other"));
    assertThat(json.get("verdict").string()).isEqualTo("inconclusive");
    assertThat(json.get("passed_over").items())
        .map(
            each ->
                each.get("name").string()
                    + " "
                    + each.get("bytes").string()
                    + " "
                    + each.get("could_hold_tensors").value())
        .containsExactly("q equal true", "=m.weights different true", "train.log different false");
    CommandResult csv = weir("diff --strict --format csv /one /other");
    assertThat(csv.out()).contains("\n'=m.weights,,,inconclusive,").hasLineCount(3);
    assertThat(csv.exit()).isEqualTo(2);
    assertThat(weir("report --out - /one /other").out())
        .contains("comparison error", "inconclusive", "m.weights", "train.log");
    assertThat(weir("report --out /page.html /one /other").exit()).isEqualTo(2);
  }

  @Test
  void equalUnreadDataAndLogsPassUnderStrictWithNotes() throws IOException {
    writeFolder("one", "\0same");
    writeFolder("other", "\0same");

    CommandResult result = weir("diff --strict /one /other");
    assertThat(result.out())
        .startsWith("identical")
        .contains("note: not read, but equal byte for byte: `q`, `=m.weights`");
    assertThat(result.exit()).isZero();
  }

  @Test
  void showListsTheRestOfAFileThatHasAnUnknownType() throws IOException {
    writeFolder("one", "\0");

    CommandResult result = weir("show /one");
    assertThat(result.out())
        .contains("uint8", "not listed: `q`", "F6_E2M3", "not listed: `=m.weights`", "`train.log`");
    assertThat(result.exit()).isZero();
    assertThat(json(weir("show --format json --exclude *.weights /one")).get("passed_over").items())
        .map(each -> each.get("name").string())
        .containsExactly("q", "train.log");
  }

  @Test
  void aRawFileIsReadOnlyWithItsType() throws IOException {
    Files.write(folder.resolve("bytes.bin"), new byte[] {1, 2});
    Files.write(folder.resolve("shorts.bin"), new byte[] {1, 0, 2, 0});

    CommandResult refused = weir("show /bytes.bin");
    assertThat(refused.err()).contains("bytes.bin", "--dtype TYPE");
    assertThat(refused.exit()).isEqualTo(2);
    assertThat(weir("show --dtype int8 --shape -1,1 /bytes.bin").out()).contains("[2, 1]");
    assertThat(weir("diff --dtype int8 --dtype shorts.bin=int16 /bytes.bin /shorts.bin").out())
        .startsWith("identical");
    assertThat(weir("show --dtype int8 /e").err()).contains("applies to nothing");
  }

  private void writeFolder(String name, String unread) throws IOException {
    Path side = Files.createDirectory(folder.resolve(name));
    String header =
        "{'q':{'dtype':'F6_E2M3','shape':[1],'data_offsets':[0,1]},'w':{'dtype':'U8','shape':[1],'data_offsets':[1,2]}}"
            .replace('\'', '"');
    Files.writeString(
        side.resolve("model.safetensors"),
        (char) header.length() + "\0".repeat(7) + header + "ab",
        StandardCharsets.ISO_8859_1);
    Files.writeString(side.resolve("=m.weights"), unread);
    Files.writeString(side.resolve("train.log"), name);
  }

  @Test
  void theProgressBarIsDrawnOnATerminalAndThenWiped() {
    var err = new ByteArrayOutputStream();
    var stream = new PrintStream(err, true, StandardCharsets.UTF_8);
    try (var _ =
        new ProgressBar(
            new ReadProgress(),
            new Console(InputStream.nullInputStream(), stream, stream, false, false, true),
            Duration.ZERO)) {
      while (err.size() == 0) {
        Thread.onSpinWait();
      }
    }

    assertThat(err.toString(StandardCharsets.UTF_8)).matches("(\rreading \\[-{30}] +0%)+\r {45}\r");
  }

  private static Json json(CommandResult result) {
    return Json.parse(new ByteArrayInputStream(result.out().getBytes(StandardCharsets.UTF_8)));
  }

  private CommandResult weir(String arguments) {
    return InProcessWeir.run(folder, arguments, false);
  }
}
