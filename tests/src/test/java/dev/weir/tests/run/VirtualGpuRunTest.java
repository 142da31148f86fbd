package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The virtual GPUs' link to Weir, with a C program in place of PyTorch. */
@Tag("slow")
@Timeout(300)
class VirtualGpuRunTest {
  private static String program;

  @TempDir Path folder;

  @BeforeAll
  static void compile(@TempDir Path built) throws IOException {
    program = NativePrograms.compile(built.resolve("program"), "-fPIC", "virtual_gpu_program.c");
  }

  @Test
  void everyRankSeesEveryDeviceWhateverWasInherited() throws IOException {
    var weir = new Weir(folder);
    weir.environment.put("CUDA_VISIBLE_DEVICES", "");

    CommandResult result = run(weir, "run -n 2 --virtual-gpu-memory 1M", "devices");

    assertThat(result.out().lines())
        .containsExactlyInAnyOrder("[rank 0] 2 of 1048576", "[rank 1] 2 of 1048576");
    assertThat(result.err()).contains("the program ran on 2 virtual GPUs");
    assertThat(folder.resolve("out/run.json")).content().contains("\"virtual_gpus\":2");
    assertThat(folder.resolve("out/report.html")).content().contains("2 virtual GPUs");
  }

  @ParameterizedTest
  @CsvSource({"kernel, the virtual GPU did not compute", "static, program` cannot use a virtual"})
  void whatTheDeviceCannotDoIsAWarning(String action, String warning) throws IOException {
    CommandResult result = run(new Weir(folder), "run --strict", action);

    assertThat(result.err()).contains(warning);
    assertThat(result.exit()).isEqualTo(1);
  }

  @ParameterizedTest
  @CsvSource({
    "shake, none, unstable: seed 1 changes line 1",
    "shake, fork, unstable: seed 1 changes line 1",
    "shake --seed 2, none, stable",
    "shake --seed 2, prefetch, unstable: seed 2 changes line 1",
    "shake, event, stable: 8 schedules",
    "shake, poll, stable: 8 schedules"
  })
  void onlyAMissingWaitIsUnstable(String command, String action, String verdict)
      throws IOException {
    assertThat(run(new Weir(folder), command, action).out()).startsWith(verdict);
  }

  private static CommandResult run(Weir weir, String command, String action) throws IOException {
    var words = new ArrayList<>(List.of(command.split(" ", -1)));
    words.addAll(List.of("--virtual-gpus", "2", "--out", "out", "--", program, action));
    return weir.run(words.toArray(String[]::new));
  }
}
