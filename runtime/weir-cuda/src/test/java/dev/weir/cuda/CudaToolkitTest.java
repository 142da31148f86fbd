package dev.weir.cuda;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.vendor.kit.HeaderCheck;
import dev.weir.vendor.kit.Subprocess;
import dev.weir.vendor.kit.VirtualDevice;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Checks the driver against NVIDIA's own headers and compilers, which need no GPU. */
class CudaToolkitTest {
  private static final Pattern EXAMPLE = Pattern.compile("(?s)\\.cuda\\(\\s*\"\"\"\n(.*?)\"\"\"");

  @Test
  void everyFunctionAndConstantMatchesTheHeaders() {
    var cuda = new HeaderCheck("cuda.h").constants(CudaConstants.class, "CU_STREAM_PER_THREAD");
    for (Cu call : Cu.values()) {
      if (call != Cu.OLD_ELAPSED_TIME) {
        cuda.function(call.symbol(), call.function().signature());
      }
    }
    cuda.constant("sizeof(CUDA_MEMCPY2D)", CudaCopy2D.BYTES);
    String offset = "__builtin_offsetof(CUDA_MEMCPY2D, %s)";
    cuda.constant(offset.formatted("WidthInBytes"), CudaCopy2D.WIDTH_OFFSET);
    cuda.constant(offset.formatted("Height"), CudaCopy2D.HEIGHT_OFFSET);
    for (String side : new String[] {"src", "dst"}) {
      int start = side.equals("src") ? CudaCopy2D.SOURCE_OFFSET : CudaCopy2D.TARGET_OFFSET;
      cuda.constant(offset.formatted(side + "MemoryType"), start + CudaCopy2D.MEMORY_TYPE_OFFSET);
      cuda.constant(offset.formatted(side + "Device"), start + CudaCopy2D.DEVICE_ADDRESS_OFFSET);
      cuda.constant(offset.formatted(side + "Pitch"), start + CudaCopy2D.PITCH_OFFSET);
    }
    cuda.staticAssert(
        "SYMBOL(CU_STREAM_PER_THREAD) == \"((CUstream)0x%x)\""
            .formatted(CudaConstants.CU_STREAM_PER_THREAD));
    var nvrtc = new HeaderCheck("nvrtc.h");
    for (Rtc call : Rtc.values()) {
      nvrtc.function(call.symbol(), call.function().signature());
    }

    assertThat(cuda.compilerErrors(toolkit("include"))).isEmpty();
    assertThat(nvrtc.compilerErrors(toolkit("include"))).isEmpty();
  }

  @Test
  void theHeaderCheckDetectsAWrongVersionTypeOrValue() {
    var check =
        new HeaderCheck("cuda.h")
            .function("cuMemAlloc", "ipp")
            .function("cuInit", "ip")
            .constant("CU_EVENT_DEFAULT", 1);

    assertThat(check.compilerErrors(toolkit("include")).lines())
        .filteredOn(line -> line.contains("static assertion failed"))
        .hasSize(3);
  }

  @Test
  void nvrtcCompilesTheKernelsWithItsOwnHeadersAndChecksTheirParameters(@TempDir Path other)
      throws IOException {
    Files.writeString(
        Files.createDirectory(other.resolve("include")).resolve("cuda_fp16.h"),
        "#error another toolkit's\n");
    var environment =
        Map.of(
            "WEIR_NVRTC_LIBRARY",
            "libnvrtc.so.13",
            "LD_LIBRARY_PATH",
            toolkit(Files.exists(toolkit("lib64")) ? "lib64" : "lib").toString(),
            "CUDA_HOME",
            other.toString());

    assertThat(Subprocess.java(environment, CudaToolkitTest.class).succeeded().out().lines())
        .containsExactly(
            "cubin _Z3addPKiPii",
            "PTX _Z3addPKiPii",
            "cubin k",
            "cubin _ZN1n1kIfEEvPKT_PS1_i",
            "it declares 3 parameters, but `k` has another number",
            "`in`, a buffer of float32, does not match the type of parameter 1 of `k`",
            "`in`, a buffer of float32, does not match the type of parameter 1 of `k`",
            "`out`, a buffer of float32, is declared as written, but parameter 2 of `k` points to const",
            "`n`, one int32, does not match the type of parameter 3 of `k`",
            "`n`, one int32, does not match the type of parameter 3 of `k`");
  }

  @Test
  void nvccCompilesTheExamplesKernels(@TempDir Path folder) throws IOException {
    assumeTrue(
        Subprocess.run("", Map.of(), "sh", "-c", "command -v nvcc").exit() == 0,
        "there is no nvcc");
    var source = new StringBuilder();
    int count = 0;
    try (var files =
        Files.newDirectoryStream(VirtualDevice.source().resolveSibling("examples"), "*.java")) {
      for (Path file : files) {
        for (Matcher body = EXAMPLE.matcher(Files.readString(file)); body.find(); ) {
          source.append(
              "namespace n%s {\n%s}\n"
                  .formatted(count++, body.group(1).formatted("1", "1.0").replace(" 1f", " 1.f")));
        }
      }
    }
    Path file = Files.writeString(folder.resolve("examples.cu"), source);
    Path cubin = folder.resolve("examples.cubin");
    Subprocess.run(
            "",
            Map.of(),
            "nvcc",
            "--cubin",
            "-Werror",
            "all-warnings",
            "-o",
            cubin.toString(),
            file.toString())
        .succeeded();

    assertThat(count).isEqualTo(11);
    Kernel kernel = Kernel.named("k").cubin(Files.readAllBytes(cubin), "k").build();
    assertThat(CudaFunction.imageOf(kernel, 0).bytes().byteSize()).isEqualTo(Files.size(cubin));
  }

  public static void main(String[] args) {
    compile(ADD, 90);
    compile(ADD, 139);
    compile(
        k(
            "struct S {}; extern \"C\" __global__ void k(const S* __restrict__, void*, unsigned) {}",
            "k"),
        90);
    compile(
        k(
            "#include <cuda_fp16.h>\n#include <cuda/std/cstdint>\nnamespace n { template <class T> __global__ void k(const T*, T*, int) {} }\n#define H 2\n#define P 7\n#define value 0",
            "n::k<float>"),
        75);
    for (String parameters :
        List.of(
            "float*, float*",
            "const int* __restrict__ in, float*, int",
            "float, float*, int",
            "float*, const float* __restrict__ out, int",
            "float*, float*, float",
            "float*, float*, long long")) {
      compile(k("__global__ void k(" + parameters + ") {}", "k"), 90);
    }
  }

  private static Kernel k(String source, String entry) {
    return Kernel.named("k")
        .reads("in", FLOAT32)
        .writes("out", FLOAT32)
        .scalar("n", INT32)
        .cuda(source, entry, "")
        .build();
  }

  private static void compile(Kernel kernel, int architecture) {
    try {
      ModuleImage image = CudaFunction.imageOf(kernel, architecture);
      System.out.println(
          (image.bytes().get(JAVA_BYTE, 1) == 'E' ? "cubin " : "PTX ") + image.entry());
    } catch (DeviceException failure) {
      System.out.println(failure.getMessage());
    }
  }

  private static Path toolkit(String folder) {
    return VirtualDevice.folder().resolve("toolkit").resolve(folder);
  }
}
