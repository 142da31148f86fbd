package dev.weir.intercept.virtualgpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.intercept.AttachedHooks;
import dev.weir.intercept.HookFiles;
import dev.weir.intercept.HookSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The environment that gives a program virtual GPUs. */
class VirtualGpuHookTest {
  @TempDir Path built;
  @TempDir Path sockets;

  private final Map<String, String> environment = new HashMap<>();

  @Test
  void theLibraryAndItsDevicesReplaceTheMachinesOwn() throws IOException {
    environment.put("CUDA_VISIBLE_DEVICES", "");
    environment.put("LD_LIBRARY_PATH", "/usr/local/cuda/lib64");

    configure();

    Path folder = built.resolve("virtual-gpu");
    assertThat(environment)
        .containsEntry("LD_PRELOAD", folder + "/libcuda.so.1")
        .containsEntry("LD_LIBRARY_PATH", folder + ":/usr/local/cuda/lib64")
        .containsEntry("TRITON_LIBCUDA_PATH", folder.toString())
        .containsEntry("CUDA_VISIBLE_DEVICES", "0,1")
        .containsEntry("WEIR_VIRTUAL_GPUS", "2")
        .containsEntry("WEIR_VIRTUAL_GPU_MEMORY", "4096");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          libnccl.so.2 /a/jemalloc.so             | OWN:libnccl.so.2:/a/jemalloc.so
          /lib/libasan.so.8:b.so                  | /lib/libasan.so.8:OWN:b.so
          /outer/virtual-gpu/libcuda.so.1::b.so   | OWN:b.so
          """)
  void theUsersOwnPreloadsAreKept(String inherited, String expected) throws IOException {
    environment.put("LD_PRELOAD", inherited);

    configure();

    assertThat(environment)
        .containsEntry("LD_PRELOAD", expected.replace("OWN", built + "/virtual-gpu/libcuda.so.1"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"a b", "a:b", "a;b", "$ORIGIN"})
  void aFolderThatTheLinkerWouldMisreadIsReachedThroughALink(String name) throws IOException {
    built = built.resolve(name);

    configure();

    Path link = sockets.resolve("virtual-gpu");
    assertThat(environment)
        .containsEntry("LD_PRELOAD", link + "/libcuda.so.1")
        .containsEntry("LD_LIBRARY_PATH", link.toString());
    assertThat(Files.readSymbolicLink(link)).isEqualTo(built.resolve("virtual-gpu"));
  }

  @Test
  void withASpaceInBothFoldersTheLibraryIsFoundOnTheSearchPath() throws IOException {
    built = built.resolve("a b");
    sockets = Files.createDirectory(sockets.resolve("c d"));

    configure();

    assertThat(environment)
        .containsEntry("LD_PRELOAD", "libcuda.so.1")
        .containsEntry("LD_LIBRARY_PATH", sockets + "/virtual-gpu");
  }

  @Test
  void aLibraryThatIsNotBuiltRefusesTheRunWithTheReason() throws IOException {
    Files.writeString(built.resolve("virtual-gpu.absent"), "there is no C compiler\n");

    assertThatThrownBy(this::hooks)
        .hasMessage("--virtual-gpus needs a library that is not built: there is no C compiler");
  }

  @Test
  void eachKindOfNoticeBecomesOneWarningWithItsRemedy(@TempDir Path run) throws IOException {
    environment.put("WEIR_RUN_DIR", run.toString());
    AttachedHooks attached = configure();
    String prefix = environment.get("WEIR_VIRTUAL_GPU_NOTICES");
    Files.writeString(Path.of(prefix + "1.uncomputed"), "a\nb\nc\n");
    Files.writeString(Path.of(prefix + "2.uncomputed"), "c\nd\ne\nf\n");
    Files.writeString(Path.of(prefix + "3.static-runtime"), "/lib/cupy.so\n");
    Files.writeString(Path.of(prefix + "4.unsupported"), "");

    assertThat(attached.diagnose(List.of(), true).warnings())
        .satisfiesExactly(
            warning -> assertThat(warning).contains("compute `a`, `b`, `c`, `d`, `e` and more,"),
            warning -> assertThat(warning).contains("`/lib/cupy.so` cannot", "-cudart shared"),
            warning -> assertThat(warning).contains("does not support something in process 4"));
    assertThat(run).isEmptyDirectory();
  }

  private AttachedHooks configure() throws IOException {
    Files.createFile(Files.createDirectories(built.resolve("virtual-gpu")).resolve("libcuda.so.1"));
    AttachedHooks attached = hooks().attach(null);
    attached.configure(environment, sockets.resolve("trace0"));
    return attached;
  }

  private HookSet hooks() throws IOException {
    return new HookSet(
        List.of(
            new VirtualGpuHook(
                new HookFiles(built), new VirtualGpuHook.VirtualGpuOptions(2, 4096))));
  }
}
