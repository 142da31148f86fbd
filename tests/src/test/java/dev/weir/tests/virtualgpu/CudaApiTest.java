package dev.weir.tests.virtualgpu;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Compares the library behind {@code --virtual-gpus} with CUDA's headers and documented rules. */
@Timeout(600)
class CudaApiTest {
  @TempDir Path folder;

  @Test
  void itServesCuda13() throws IOException {
    String includes = fetch("find_cuda && printf %q \"$cuda_home/include\"");

    assertThat(succeed("virtual-gpu/check-declarations " + includes))
        .contains("cuda_runtime_api.h");
    assertRulesHold(includes);
  }

  @Test
  @Tag("slow")
  void itServesCuda12AndItsLibraries() throws IOException {
    String includes = fetch("find_cuda_12_headers && printf '%q ' \"${cuda_12_includes[@]}\"");

    assertThat(succeed("virtual-gpu/check-declarations " + includes).lines())
        .containsExactlyInAnyOrder(
            "cublasLt.h", "cuda_runtime_api.h", "cudnn.h", "nccl.h", "nvml.h");
    assertRulesHold(includes);
  }

  @Test
  @Tag("slow")
  void aWrongConstantLayoutOrSignatureIsCaught() throws IOException {
    String includes = fetch("find_cuda && printf %q \"$cuda_home/include\"");
    succeed("cp -R virtual-gpu hooks \"$1\"");
    replace("cuda/driver_api.h", "CU_EVENT_DISABLE_TIMING, 2", "CU_EVENT_DISABLE_TIMING, 4");
    replace("cudart/properties.c", "X(major, 4, 360, 360", "X(major, 4, 360, 356");
    replace("cudart/context.c", "cudaSetDevice(int device)", "cudaSetDevice(short device)");
    replace("cudart/streams.c", "cudaEventQuery(", "cudaEventPoll(");

    CommandResult checked = bash("\"$1\"/virtual-gpu/check-declarations " + includes);

    assertThat(checked.exit()).isNotZero();
    assertThat(checked.err())
        .contains("\"CU_EVENT_DISABLE_TIMING\"", "\"major\"", "cudaSetDevice", "cudaEventPoll");
  }

  private void assertRulesHold(String includes) throws IOException {
    String rules =
        succeed(
            """
            includes=(%s)
            virtual-gpu/build-library "$1" &&
              gcc -Wall -Wextra -Werror -pthread -isystem "${includes[0]}" -o "$1/rules" \
                tests/src/test/cuda/device_rules.c -L"$1" -Wl,-rpath,"$1" -lcuda &&
              "$1/rules"
            """
                .formatted(includes));

    assertThat(rules.lines()).hasSize(14);
    for (String rule : rules.lines().toList()) {
      String settings = "WEIR_VIRTUAL_GPUS=2 WEIR_VIRTUAL_GPU_MEMORY=" + (64 << 20);
      assertThat(bash(settings + " timeout 60 \"$1/rules\" " + rule).out())
          .as(rule)
          .isEqualTo("holds\n");
    }
  }

  private void replace(String file, String from, String to) throws IOException {
    Path path = folder.resolve("virtual-gpu").resolve(file);
    assertThat(path).content().contains(from);
    Files.writeString(path, Files.readString(path).replace(from, to));
  }

  /** Returns what the script prints, which is the headers' folders as words for the shell. */
  private String fetch(String script) throws IOException {
    Prerequisites.requireFile("/usr/bin/gcc");
    CommandResult fetched = bash("source scripts/lib/tools.sh; " + script);
    Prerequisites.require(fetched.exit() == 0, "CUDA's headers cannot be had: " + fetched.err());
    return fetched.out();
  }

  private String succeed(String script) throws IOException {
    CommandResult result = bash(script);
    assertThat(result.exit()).as(result.err()).isZero();
    return result.out();
  }

  /** Runs a script in the checkout, with the test's folder as {@code $1}. */
  private CommandResult bash(String script) throws IOException {
    return new Weir(folder)
        .startUnder(List.of("bash", "-c", "cd \"${0%/*}\" || exit\n" + script), folder.toString())
        .finish();
  }
}
