package dev.weir.tests.install;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class InstallTest {
  @TempDir Path folder;

  @Test
  @Tag("slow")
  void anUnpackedArchiveRunsJavaOpenClAndPyTorchAndKnowsNothingOfTheCheckout() throws IOException {
    String two =
        NativePrograms.compile(
            folder.resolve("two"), Weir.ROOT.resolve("examples/two_queues.c").toString());
    shell(
        "mkdir 'a b' && tar -xzf \"$(\"$0/scripts/install\" --archive .)\" -C 'a b' --strip-components=1");
    var weir = new Weir(folder.resolve("a b/bin"), folder);
    weir.environment.putAll(Map.of("JAVA_HOME", "", "WEIR_JDK_FOLDERS", "", "CC", "absent-cc"));

    assertThat(shell("grep -rlF \"$0\" 'a b' || true")).isEmpty();
    assertThat(weir.run("run", "a b/lib/weir/examples/EarlyFree.java").err())
        .contains("error[early-free]", "report.html")
        .doesNotContain("building");
    assertThat(weir.run("shake", "--", two).out()).startsWith("unstable");
    String cuda = NativePrograms.compile(folder.resolve("cuda"), "-fPIC", "virtual_gpu_program.c");
    assertThat(weir.run("run", "--virtual-gpus", "3", "--", cuda, "devices").out())
        .startsWith("3 of ");
    assertThat(
            shell(
                "source 'a b/share/bash-completion/completions/weir'; COMP_LINE='weir shake --see'; COMP_WORDS=($COMP_LINE); COMP_CWORD=2; _complete_weir; echo $COMPREPLY"))
        .isEqualTo("--seed\n");

    String python = System.getenv().getOrDefault("WEIR_TEST_PYTHON", "absent");
    Prerequisites.requireFile(python);
    Files.writeString(
        folder.resolve("net.py"), "import torch\ntorch.nn.Linear(2, 2)(torch.ones(2))\n");
    assertThat(weir.run("run", "--dump", "1", "--", python, "net.py").err())
        .containsPattern("dumped [0-9]+ tensors in 1 step");
  }

  @Test
  void aFileThatIsNotWeirsIsNeverReplaced() throws IOException {
    Path other =
        Files.writeString(Files.createDirectory(folder.resolve("bin")).resolve("weir"), "mine");

    assertThat(shell("\"$0/scripts/install\" . 2>&1; echo $?"))
        .contains("is in the way")
        .endsWith("2\n");
    assertThat(other).hasContent("mine");
  }

  private String shell(String script) throws IOException {
    Process bash =
        new ProcessBuilder("bash", "-c", script, Weir.ROOT.toString())
            .directory(folder.toFile())
            .redirectError(folder.resolve("errors").toFile())
            .start();
    String out = new String(bash.getInputStream().readAllBytes(), StandardCharsets.UTF_8);
    assertThat(bash.onExit().join().exitValue()).as(Weir.read(folder.resolve("errors"))).isZero();
    return out;
  }
}
