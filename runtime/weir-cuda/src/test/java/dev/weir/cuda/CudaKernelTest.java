package dev.weir.cuda;

import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Stream;
import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.spi.Driver;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** Kernels in each form. These run on a GPU too. */
class CudaKernelTest extends SanitizedDevice {
  private static final String PTX =
"""
.version 7.0
.target sm_50
.address_size 64

.visible .entry shift(.param .u64 x, .param .u32 by)
{
  .reg .b32 %r<8>;
  .reg .b64 %rd<5>;
  ld.param.u64 %rd1, [x];
  ld.param.u32 %r1, [by];
  cvta.to.global.u64 %rd2, %rd1;
  mov.u32 %r2, %ctaid.x;
  mov.u32 %r3, %ntid.x;
  mov.u32 %r4, %tid.x;
  mad.lo.s32 %r5, %r2, %r3, %r4;
  mul.wide.u32 %rd3, %r5, 4;
  add.s64 %rd4, %rd2, %rd3;
  ld.global.u32 %r6, [%rd4];
  add.s32 %r7, %r6, %r1;
  st.global.u32 [%rd4], %r7;
  ret;
}
""";

  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }

  @Test
  void ptxRuns() {
    assertShifts(shift().ptx(PTX));
  }

  @Test
  void aCubinRunsAndOneThatIsCutShortIsRefused() {
    ModuleImage image = CudaFunction.imageOf(template().build(), CudaDevice.at(0).architecture());
    byte[] cubin = image.bytes().toArray(JAVA_BYTE);

    assertShifts(shift().cubin(cubin, image.entry()));
    assertRefused(
        shift().cubin(Arrays.copyOf(cubin, cubin.length / 2), image.entry()), "cut short");
    assertRefused(shift().cubin(PTX.getBytes(UTF_8), "shift"), "neither a cubin nor a fatbin");
    assertRefused(shift().cubin(cubin, "shift"), "no entry `shift`", "mangled");
  }

  @Test
  void aTemplateInANamespaceRunsWithItsOptions() {
    assertShifts(template());
  }

  @Test
  void anErrorHasTheCompilersLog() {
    assertRefused(
        shift().cuda("__global__ void shift(int* x, int by) {\n oops; }"),
        "NVRTC_ERROR_COMPILATION",
        "oops");
    assertRefused(
        shift().ptx(PTX.replace("ret;", "oops;")),
        "cuModuleLoadDataEx failed with CUDA_ERROR_",
        "ptxas");
  }

  @Test
  void compiledCodeMustHaveParametersOfTheDeclaredSizes() {
    assumeTrue(Cu.PARAMETER_INFO.exists(), "the driver is older than 12.4");

    assertRefused(
        shift().scalar("more", INT32).ptx(PTX), "declares 3 parameters, but `shift` has 2");
    assertRefused(
        Kernel.named("shift").updates("x", INT32).scalar("by", INT64).ptx(PTX),
        "`by`, one int64, takes 8 bytes, but parameter 2 of `shift` has 4");
  }

  @Test
  void sourceMustHaveParametersOfTheDeclaredTypes() {
    assertRefused(
        shift().cuda("__global__ void shift(int* x, float by) {}"),
        "`by`, one int32, does not match");
  }

  @Test
  void aBlockMayExceedTheDefaultSharedMemoryUpToTheLimit() {
    Kernel kernel =
        shift()
            .cuda(
                "__global__ void shift(int* x, int by) { extern __shared__ int held[]; held[15000] = by; *x = held[15000]; }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.fill(x, 0);
    stream.launch(kernel, Grid.of(1).withLocalBytes(60 << 10), x, 5);

    assertThat(download(stream, x).toIntArray()).containsExactly(5);
    assertThatThrownBy(() -> stream.launch(kernel, Grid.of(1).withLocalBytes(1 << 20), x, 5))
        .hasMessageContainingAll("kernel `shift` cannot run", "bytes of local memory");
    assertThatThrownBy(() -> stream.launch(kernel, Grid.of(2_048).inGroupsOf(2_048), x, 5))
        .hasMessageContaining("a group has at most 1024 items");
  }

  private static Kernel.Builder shift() {
    return Kernel.named("shift").updates("x", INT32).scalar("by", INT32);
  }

  private static Kernel.Builder template() {
    return shift()
        .cuda(
            "namespace n { template <class T> __global__ void f(T* x, T by) { x[INDEX] += TIMES * by; } }",
            "n::f<int>",
            " -DINDEX=blockIdx.x*blockDim.x+threadIdx.x  -DTIMES=1");
  }

  private void assertShifts(Kernel.Builder kernel) {
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 602);
    stream.fill(x, 1);
    stream.launch(kernel.build(), Grid.of(600), x.slice(1, 600), 2);

    assertThat(download(stream, x).toIntArray())
        .isEqualTo(IntStream.range(0, 602).map(i -> i % 601 == 0 ? 1 : 3).toArray());
  }

  private void assertRefused(Kernel.Builder kernel, String... words) {
    assertThatThrownBy(() -> device.load(kernel.build()))
        .isInstanceOf(DeviceException.class)
        .hasMessageContaining("device cuda:0 cannot load kernel `shift`")
        .hasMessageContainingAll(words);
  }
}
