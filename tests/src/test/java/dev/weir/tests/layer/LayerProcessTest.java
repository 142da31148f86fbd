package dev.weir.tests.layer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.sanitizer.Verdict;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** How the layer starts and ends in a process, and what happens where it cannot. */
@Timeout(300)
class LayerProcessTest {
  @TempDir static Path programs;
  @TempDir Path folder;

  private Weir weir;

  @BeforeAll
  static void build() throws IOException {
    NativePrograms.compileCases(programs.resolve("cases"));
    NativePrograms.compile(programs.resolve("count_platforms"), "count_platforms.c");
  }

  @BeforeEach
  void makeWeir() {
    weir = new Weir(folder);
    weir.environment.put("PATH", programs + ":" + System.getenv("PATH"));
  }

  @Test
  void everyEndButAKillCompletesTheTraceAndOnlyExitHasLeaks() throws IOException {
    CommandResult result = run("cases bare_endings bug");
    Map<Long, Verdict> verdicts =
        NativePrograms.verdicts(folder.resolve("run")).stream()
            .collect(Collectors.toMap(each -> each.header().pid(), each -> each));

    assertThat(result.out().lines().filter(line -> !line.contains("ended as")))
        .map(line -> line.split(" ", -1))
        .map(
            words -> {
              Verdict verdict = verdicts.get(Long.valueOf(words[1]));
              return List.of(words[0], words[2], verdict.complete(), verdict.findings().size());
            })
        .containsExactly(
            List.of("exit", "0", true, 2),
            List.of("_exit", "0", true, 0),
            List.of("quick_exit", "0", true, 0),
            List.of("execvp", "0", true, 0),
            List.of("execle", "0", true, 0),
            List.of("kill", "9", false, 0),
            List.of("kill_after_vfork", "9", false, 0),
            List.of("kill_after_failed_exec", "9", false, 0));
  }

  @Test
  void aChildOfPythonsMultiprocessingEndsNormally() throws IOException {
    Prerequisites.requireFile("/usr/lib/python3/dist-packages/pyopencl");
    CommandResult result =
        run("/usr/bin/python3 \"$0\"", Weir.ROOT.resolve("tests/src/test/python/endings.py"));

    assertThat(result.exit()).as(result.err()).isZero();
    assertThat(NativePrograms.verdicts(folder.resolve("run")))
        .singleElement()
        .matches(Verdict::complete);
  }

  @Test
  void aProcessThatCannotConnectIsAWarningBesideOneThatIsTraced() throws IOException {
    CommandResult result =
        run(
            "exec 2>/dev/null; cases bare_child_has_no_descriptor bug;"
                + " WEIR_TRACE_SOCKET=$PWD/absent cases bare_works bug");

    assertThat(result.out()).containsPattern("child [0-9]+ 0\n").contains("bare_works bug ended");
    assertThat(result.err())
        .contains("since it had no descriptor or disk space left")
        .contains("since it cannot connect to Weir: No such file");
    assertThat(result.exit()).isOne();
    assertThat(folder.resolve("run").toFile().list()).noneMatch(name -> name.startsWith("."));
  }

  @Test
  void aProcessThatCannotMakeItsRingLivesAndIsNotCalledClean() throws IOException {
    CommandResult result = run("exec 2>/dev/null; cases bare_may_write_no_large_file bug");

    assertThat(result.out()).contains("survived");
    assertThat(result.err()).contains("cannot make its 8 MiB file", "File too large");
    assertThat(result.exit()).isNotZero();
  }

  @Test
  void theProgramsDescriptorsAndErrnoAreItsOwn() throws IOException {
    String script = "cases bare_notices_nothing bug; cases bare_takes_the_layers_descriptor bug";
    CommandResult result = weir.run("run", "--kernel-check", "--", "sh", "-c", script);

    assertThat(result.out())
        .contains("bare_notices_nothing bug ended", "bare_takes_the_layers_descriptor bug ended")
        .containsPattern("child [0-9]+ 0\n");
  }

  @Test
  void aProcessHasItsOwnRankByTheUsualRule() throws IOException {
    run(
        "RANK=1 PMI_RANK=5 cases bare_works bug; RANK=x OMPI_COMM_WORLD_RANK=2 cases bare_works bug");

    assertThat(folder.resolve("run").toFile().list())
        .filteredOn(name -> name.startsWith("rank"))
        .containsExactlyInAnyOrder("rank1", "rank2");
  }

  @Test
  @Tag("slow")
  void aProcessWhoseConnectionIsNeverTakenIsHeldNeitherByTheRingNorByAGate() throws IOException {
    try (var unaccepted = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      unaccepted.bind(UnixDomainSocketAddress.of(folder.resolve("unaccepted")));
      CommandResult result =
          run(
              "export WEIR_TRACE_SOCKET=$PWD/unaccepted; cases bare_fills_the_ring bug &"
                  + " WEIR_OPENCL_HOLD=1 cases bare_works bug; wait");

      assertThat(result.out()).contains("bare_fills_the_ring bug ended", "bare_works bug ended");
      assertThat(result.err())
          .contains("(and of 1 more) were not checked, since Weir did not take its connection");
    }
  }

  @Test
  void aLoaderWithLayersIsPutAheadOfOneWithout() throws IOException {
    Path loader = layerlessLoader("-UUNIQUE");
    weir.environment.put("LD_LIBRARY_PATH", String.valueOf(loader.getParent()));
    CommandResult result = run("cases wait_list bug");

    assertThat(result.err()).contains("error[race]", loader + " has no layers, so ");
  }

  @Test
  void aLoaderThatNoOtherCanReplaceIsKeptAndNamed() throws IOException {
    Path loader = layerlessLoader("-DUNIQUE");
    weir.environment.put("LD_LIBRARY_PATH", String.valueOf(loader.getParent()));
    CommandResult result = run("env -u OCL_ICD_FILENAMES count_platforms");

    assertThat(result.out()).isEqualTo("no platform\n");
    assertThat(result.err()).contains("no event arrived", loader + ", has no layers");
  }

  @Test
  void aProcessThatBringsItsOwnLayerlessLoaderIsAWarningBesideOneThatIsTraced() throws IOException {
    Path loader = layerlessLoader("-UUNIQUE");
    CommandResult result = run("cases bare_works bug; LD_PRELOAD=$0 count_platforms", loader);

    assertThat(result.err()).contains("were not checked, since its OpenCL loader, " + loader);
    assertThat(result.exit()).isOne();
  }

  private Path layerlessLoader(String option) throws IOException {
    Path file = Files.createDirectory(folder.resolve("toolkit")).resolve("libOpenCL.so.1");
    NativePrograms.compile(
        file,
        "-shared",
        "-fPIC",
        "-Wl,--as-needed,-soname,libOpenCL.so.1",
        option,
        "layerless_loader.c",
        "-ldl");
    return file.toRealPath();
  }

  private CommandResult run(String script) throws IOException {
    return run(script, folder);
  }

  private CommandResult run(String script, Path argument) throws IOException {
    return weir.run("run", "--strict", "--out=run", "--", "sh", "-c", script, argument.toString());
  }
}
