package dev.weir.results.flight;

import static dev.weir.results.flight.SampleDump.gloo;
import static dev.weir.results.flight.SampleDump.nccl;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckedTrace;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Which files are dumps, and which job and rank each belongs to. */
class FlightFilesTest {
  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(
      strings = {
        "nccl_trace_rank_0 nccl_trace_rank_1 nccl_trace_rank_2",
        "0.json 1.json 2.pkl",
        "fr-00-step700.bin fr-01-step700.bin fr-02-step700.bin",
        "pid811.rank0.jsonl pid92.rank1.jsonl pid5.rank2.jsonl.zst",
        "rank0/dump rank1/dump rank2/dump",
        "alpha/trace_0 alpha/trace_1 beta/trace_2",
        "alpha_0 beta_1 gamma_2",
        "trace_0 renamed trace_2"
      })
  void theRankIsFoundInManyNames(String names) throws IOException {
    writeSkip(names.split(" "));
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.errors()).containsExactly("deadlock [1]");
    assertThat(checked.results().traces()).extracting(CheckedTrace::rank).containsExactly(0, 1, 2);
    assertThat(checked.results().warnings()).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "zebra culprit aardvark",
        "dump_4711 dump_4709 dump_4710",
        "dump1 dump3 dump2",
        "node0_gpu0 node1_gpu0 node0_gpu1"
      })
  void aRankThatCannotBeKnownIsShownByItsFile(String names) throws IOException {
    writeSkip(names.split(" "));
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.errors()).hasSize(1);
    assertThat(checked.findings().getFirst().message())
        .containsPattern("the true ranks are unknown: rank . is \\S*/" + names.split(" ", -1)[1]);
    assertThat(checked.results().traces()).extracting(CheckedTrace::rank).containsOnlyNulls();
  }

  @Test
  void aHostsNumberIsNoRankWhereNoDumpGivesTheJobsSize() throws IOException {
    for (int rank = 0; rank < 4; rank++) {
      gloo(rank)
          .call("barrier", 0)
          .writeTo(folder.resolve("node" + (1 + rank / 2) + "_pid410" + rank));
    }
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.results().collectives()).hasSize(1);
    assertThat(checked.results().traces()).extracting(CheckedTrace::rank).containsOnlyNulls();
  }

  @Test
  void aDumpsGroupsOverruleItsName() throws IOException {
    nccl(0, 2).listing("1", 0).allReduces(2).pending().writeTo(folder.resolve("trace_1"));
    nccl(1, 2).listing("2", 1).allReduces(1).writeTo(folder.resolve("trace_0"));

    assertThat(CheckedDumps.of(folder).errors()).containsExactly("deadlock [1]");
  }

  @Test
  void filesGivenOneByOneAreOneJobAndARepeatedOneCountsOnce() throws IOException {
    writeSkip("t0", "t1", "t2");

    CheckedDumps checked =
        CheckedDumps.of(
            folder.resolve("t2"), folder.resolve("t1"), folder.resolve("t0"), folder.resolve("t1"));

    assertThat(checked.errors()).containsExactly("deadlock [1]");
    assertThat(checked.results().traces()).hasSize(3);
  }

  @Test
  void ofTwoDumpsOfOneProcessTheLaterCounts() throws IOException {
    writeSkip("trace_0", "trace_1", "trace_2");
    writeSkip("trace_0.json", "trace_1.json", "trace_2.json");
    nccl(0, 3).allReduces(1).writeTo(folder.resolve("old copy"));
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.errors()).containsExactly("deadlock [1]");
    assertThat(checked.results().traces())
        .extracting(trace -> Path.of(trace.file()).getFileName().toString())
        .containsExactly("trace_0", "trace_1", "trace_2");
    assertThat(checked.notes()).contains("old copy");
  }

  @Test
  void jobsAndBackendsAreMatchedApart() throws IOException {
    Duration second = Duration.ofSeconds(1);
    for (int rank = 0; rank < 2; rank++) {
      nccl(rank, 2).allReduces(2).writeTo(folder.resolve("a/nccl_" + rank));
      gloo(rank).after(second).call("barrier", 0).writeTo(folder.resolve("a/gloo_" + rank));
      nccl(rank, 2).after(second).call("broadcast", 9).writeTo(folder.resolve("b/nccl_" + rank));
    }
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.complaints()).isEmpty();
    assertThat(checked.results().collectives()).hasSize(3);
  }

  @Test
  void aFileThatAnEarlierJobLeftIsNotPartOfThisOne() throws IOException {
    nccl(0, 2).call("broadcast", 9).writeTo(folder.resolve("trace_0"));
    nccl(1, 2).after(Duration.ofDays(1)).allReduces(2).pending().writeTo(folder.resolve("trace_1"));
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.errors()).isEmpty();
    assertThat(checked.results().collectives()).hasSize(2);
  }

  @Test
  void aCutDumpIsAWarningBesideGoodOnesAndOtherFilesArePassedOver() throws IOException {
    byte[] whole = nccl(2, 3).allReduces(2).pickle();
    nccl(0, 3).allReduces(2).pending().writeTo(folder.resolve("trace_0"));
    try (OutputStream out =
        new GZIPOutputStream(Files.newOutputStream(folder.resolve("trace_1")))) {
      out.write(nccl(1, 3).allReduces(1).json());
    }
    Path cut = Files.write(folder.resolve("trace_2"), Arrays.copyOf(whole, whole.length - 9));
    Files.writeString(folder.resolve("train.log"), "the pg_config is fine\n");
    Files.writeString(folder.resolve("config.json"), "{\"version\":\"2.1\"}");
    CheckedDumps checked = CheckedDumps.of(folder);

    assertThat(checked.errors()).containsExactly("deadlock [1]");
    assertThat(checked.results().warnings()).singleElement().asString().contains("trace_2", "cut");
    assertThat(checked.results().unreadable()).isEmpty();
    assertThat(CheckedDumps.of(cut).results().unreadable()).hasSize(1);
  }

  @Test
  void aJobWhoseRecorderWasOffIsRefused() throws IOException {
    assertThat(CheckedDumps.ofRanks(folder, nccl(0, 2), nccl(1, 2)).results().unreadable())
        .singleElement()
        .asString()
        .contains("TORCH_FR_BUFFER_SIZE");
  }

  @Test
  void aPicklesCodeIsNotRun() throws IOException {
    Path marker = folder.resolve("ran");
    String call = "cos\nmkdir\n(V" + marker + "\ntR";
    Path dump = folder.resolve("trace_0");
    Files.writeString(dump, "(dVpg_config\n" + call + "sVversion\n" + call + "s.", ISO_8859_1);

    assertThat(CheckedDumps.of(dump).results().unreadable())
        .singleElement()
        .asString()
        .contains("field `version` must be a string");
    assertThat(marker).doesNotExist();
  }

  @Test
  void theProgramsOwnFrameComesFirstAndIsFoundBesideTheDumps() throws IOException {
    Files.writeString(folder.resolve("train.py"), "import torch\nstep()\n");
    String[] stack = {
      "??",
      "/env/lib/python3.12/site-packages/torch/distributed/distributed_c10d.py",
      "/env/lib/python3.12/site-packages/accelerate/utils.py",
      "/env/lib/python3.12/contextlib.py",
      "/cluster/home/train.py"
    };
    CheckedDumps checked =
        CheckedDumps.ofRanks(
            folder, nccl(0, 2).from(stack).allReduces(1), nccl(1, 2).from(stack).call("reduce", 4));

    assertThat(checked.findings().getFirst().call().site())
        .containsExactly("train.py:2", "/env/lib/python3.12/site-packages/accelerate/utils.py:2");
  }

  @Test
  void aDamagedDumpIsCheckedOrNamedAndNeverCrashesTheCheck() throws IOException {
    SampleDump sample =
        nccl(1, 2).allReduces(2).batch(false, "recv 1<-0").unevenAllGather(1, 2).pending();
    nccl(0, 2).allReduces(2).batch(false, "send 0->1").writeTo(folder.resolve("trace_0"));
    List<byte[]> forms = List.of(sample.pickle(), sample.json());
    var random = new SplittableRandom(18);
    int refused = 0;
    for (int round = 0; round < 400; round++) {
      byte[] bytes = forms.get(round % 2).clone();
      int at = random.nextInt(bytes.length);
      bytes[at] = (byte) (random.nextBoolean() ? random.nextInt() : '0' + random.nextInt(10));
      Files.write(folder.resolve("trace_1"), round % 10 == 0 ? Arrays.copyOf(bytes, at) : bytes);
      CheckedDumps checked = CheckedDumps.of(folder);

      assertThat(checked.results().unreadable()).as("round %s", round).isEmpty();
      refused += checked.results().warnings().toString().contains("cannot be read") ? 1 : 0;
    }
    assertThat(refused).isBetween(100, 390);
  }

  /** Three ranks, of which the second has not entered the last call. */
  private void writeSkip(String... names) throws IOException {
    nccl(0, 3).allReduces(3).pending().writeTo(folder.resolve(names[0]));
    nccl(1, 3).allReduces(2).writeTo(folder.resolve(names[1]));
    nccl(2, 3).allReduces(3).pending().writeTo(folder.resolve(names[2]));
  }
}
