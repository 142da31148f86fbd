package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class SharedRunTest {
  private static final String EXAMPLE = Weir.ROOT.resolve("examples/DataParallel.java").toString();
  private static final List<String> OPEN_MPI =
      List.of("/usr/bin/mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "4");
  private static final List<String> MPICH = List.of("/usr/bin/mpirun.mpich", "-n", "4");
  private static final String JAVA = "\"$WEIR_JAVA\" ";

  @TempDir Path folder;
  private Weir weir;

  @BeforeEach
  void putTheProgramsOnTheClassPath() {
    weir = new Weir(folder);
    weir.environment.put(
        "CLASSPATH", folder + ":" + Weir.ROOT.resolve("tests/target/test-classes"));
  }

  @Test
  @Tag("slow")
  void theExampleIsTheSameUnderEveryLauncherAndItsFaultsAreTracedToTheirRank() throws IOException {
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-d", folder.toString(), EXAMPLE))
        .isZero();
    assertThat(weir.run("run", "--strict", "--out", "one", "--dump", "1,2", EXAMPLE).exit())
        .isZero();
    for (String fault : List.of("", "fault", "drift")) {
      assertThat(
              run(List.of(), "four" + fault, "DataParallel " + fault, "--dump", "-n", "4").exit())
          .isZero();
    }
    assertThat(weir.run("diff", "one", "four").out()).startsWith("round-off").contains("close: ");
    assertThat(weir.run("diff", "one", "fourfault").out())
        .contains("`error` at step 2 on rank 2", "look at `predict`");
    assertThat(weir.run("diff", "four", "fourfault").out())
        .contains("`error` at step 2 on rank 2", "look at `predict`");
    assertThat(weir.run("diff", "one", "fourdrift").out())
        .contains("`weights` at step 2 on rank 2", "rank 2 against ranks 0, 1, 3");

    for (List<String> launcher : List.of(OPEN_MPI, MPICH)) {
      String out = Path.of(launcher.getFirst()).getFileName().toString();
      CommandResult result = run(launcher, out, "DataParallel", "--dump");

      assertThat(result.exit()).as(result.err()).isZero();
      assertThat(weir.run("diff", "--strict", "four", out))
          .matches(
              diff ->
                  diff.exit() == 0 && diff.out().startsWith("identical: the values of 40 tensors"));
      assertThat(Json.read(folder.resolve(out + "/findings.json")).get("traces").items())
          .hasSize(4);
      assertThat(run(launcher, out, "DataParallel").err()).contains("holds another job's run");
    }
  }

  @Test
  void underALauncherTheFindingThatRanksShareIsPrintedOnce() throws IOException {
    CommandResult result = run(OPEN_MPI, "out", "dev.weir.tests.run.DeviceProgram race close");

    assertThat(result.err()).containsOnlyOnce("error[race]").contains("on ranks 0-3");
    assertThat(Json.read(folder.resolve("out/findings.json")).get("errors").count()).isEqualTo(4);
  }

  @Test
  void ranksThatEndApartAreMergedAndNoneComesTwice() throws IOException {
    weir.environment.put("WORLD_SIZE", "2");
    weir.environment.put("RANK", "1");
    assertThat(run(List.of(), "out", "dev.weir.tests.run.DeviceProgram work close").exit())
        .isZero();
    assertThat(weir.run("check", "out").out())
        .contains("its status is running", "has no end of rank 0");
    assertThat(run(List.of(), "out", "dev.weir.tests.run.DeviceProgram work close").err())
        .contains("holds a run of rank 1");

    weir.environment.put("RANK", "0");
    weir.environment.put("WEIR_JOB_ID", "other");
    assertThat(run(List.of(), "out", "dev.weir.tests.run.RankProgram").err())
        .contains("holds another job's run");
    weir.environment.remove("WEIR_JOB_ID");
    CommandResult late = run(List.of(), "out", "dev.weir.tests.run.RankProgram");

    assertThat(late.err()).contains("rank 1 ended without coming to it");
    assertThat(Weir.read(folder.resolve("out/run.json")))
        .contains("\"status\":\"exited\",\"exit_code\":1,\"failed_rank\":0");
    assertThat(Weir.read(folder.resolve("out/findings.json")))
        .contains("rank0/process-1.jsonl", "rank1/process-1.jsonl");
  }

  @Test
  void withNoFolderGivenAJobThatComesAgainTakesTheNext() throws IOException {
    weir.environment.putAll(Map.of("WORLD_SIZE", "2", "RANK", "0", "WEIR_JOB_ID", "same"));

    assertThat(weir.run("run", "--", "true").err()).containsPattern("kept in weir-out/job-\\w+\n");
    assertThat(weir.run("run", "--", "true").err())
        .containsPattern("kept in weir-out/job-\\w+-2\n");
  }

  private CommandResult run(List<String> launcher, String out, String program, String... options)
      throws IOException {
    launcher.stream().limit(1).forEach(Prerequisites::requireFile);
    var words = new ArrayList<>(List.of("run", "--out", out));
    words.addAll(List.of(options));
    words.addAll(List.of("--", "sh", "-c", JAVA + program));
    return weir.startUnder(launcher, words.toArray(String[]::new)).finish();
  }
}
