package dev.weir.opencl;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.UINT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.HostBuffer;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.trace.TraceEvent;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClProgramTest extends OpenClTestBase {
  @Test
  void aBuildErrorShowsTheCompilersLog() {
    Kernel broken = Kernel.named("k").opencl("kernel void k() {\n  undeclared = 1;\n}").build();

    assertThatThrownBy(() -> device.load(broken))
        .isInstanceOf(DeviceException.class)
        .hasMessageContainingAll(
            "kernel `k` does not build", "CL_BUILD_PROGRAM_FAILURE (-11)", ":2:3", "undeclared");
  }

  @Test
  void aSixteenBitScalarArrivesRoundedInAFloatParameter() {
    Kernel kernel =
        Kernel.named("k")
            .writes("x", FLOAT32)
            .scalar("h", FLOAT16)
            .scalar("b", BFLOAT16)
            .opencl("kernel void k(global float* x, float h, float b) { x[0] = h, x[1] = b; }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", FLOAT32, 2);

    stream.launch(kernel, Grid.of(1), x, -0.1f, -0.1f);

    assertThat(stream.download(x).toDoubleArray())
        .containsExactly(-0.0999755859375, -0.10009765625);
  }

  @Test
  void aSixteenBitScalarCannotHaveATypedefWhoseSizeIsUnknown() {
    Kernel kernel =
        Kernel.named("k")
            .scalar("h", FLOAT16)
            .opencl("typedef float real; kernel void k(real h) {}")
            .build();

    assertThatThrownBy(() -> device.stream("s").launch(kernel, Grid.of(1), 1.5f))
        .hasMessageContaining("with no typedef, but the source has `real h`");
  }

  @Test
  void aMissingEntryErrorListsTheKernelsInTheSource() {
    Kernel kernel = Kernel.named("k").opencl("kernel void a() {} kernel void b() {}").build();

    assertThatThrownBy(() -> device.load(kernel))
        .hasMessageContaining("no kernel named `k`; it has a, b");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          global float* x                        | declares 2 parameters, and the source has 1
          global float* x, int n, int more       | declares 2 parameters, and the source has 3
          global int* x, int n                   | `x`, is a buffer of float32, but the source has `global int* x`
          float x, int n                         | `x`, is a buffer of float32
          local float* x, int n                  | the source has `local float* x`
          read_only image2d_t x, int n           | `x`, is a buffer of float32
          global const float* x, int n           | `x`, is marked as written
          constant float* x, int n               | `x`, is marked as written
          global float* x, float n               | `n`, is one int32, but the source has `float n`
          global float* x, long n                | `n`, is one int32
          global float* x, int2 n                | `n`, is one int32
          global float* x, global int* n         | `n`, is one int32
          """)
  void parametersThatDisagreeWithTheSourceAreRefusedBeforeTheLaunch(String source, String message) {
    Kernel kernel =
        Kernel.named("k")
            .writes("x", FLOAT32)
            .scalar("n", INT32)
            .opencl("kernel void k(" + source + ") {}")
            .build();
    var x = device.buffer("x", FLOAT32, 1);

    assertThatThrownBy(() -> device.stream("s").launch(kernel, Grid.of(1), x, 1))
        .hasMessageContaining(message);
    assertThat(events).noneMatch(TraceEvent.Launch.class::isInstance);
  }

  @Test
  void vectorsCustomTypesAndBuildOptionsWorkAtOddOffsets() {
    Kernel kernel =
        Kernel.named("any name")
            .reads("in", UINT8)
            .writes("out", INT32)
            .scalar("n", INT32)
            .opencl(
                """
                typedef struct { int value; } Cell;
                kernel void f(constant uchar2* in, global Cell* out, uint n) {
                  out->value = in->y * n + BIAS;
                }""",
                "f",
                "-DBIAS=100")
            .build();
    Stream stream = device.stream("s");
    var in = device.buffer("in", UINT8, 4);
    var out = device.buffer("out", INT32, 2);
    stream.fill(in, 1);
    stream.fill(in.slice(3, 1), 5);
    stream.launch(kernel, Grid.of(1), in, out, 3);
    stream.launch(kernel, Grid.of(1), in.slice(2, 2), out.slice(1, 1), 3);

    assertThat(download(stream, out).toIntArray()).containsExactly(103, 115);
  }

  @Test
  void localVariablesAndWideVectorsWorkOnASliceAtAnyOffset() {
    int groups = 20_000;
    Kernel sum =
        Kernel.named("sum")
            .reads("in", INT32)
            .writes("out", INT32)
            .opencl(
                """
      kernel void sum(global const int4* in, global int* out) {
        local int part[16];
        int4 four = in[get_global_id(0)] * 2;
        part[get_local_id(0)] = four.x + four.y + four.z + four.w;
        barrier(CLK_LOCAL_MEM_FENCE);
        int total = 0;
        for (int i = 0; i < 16; i++) total += part[i];
        if (get_local_id(0) == 0) out[get_group_id(0)] = total;
      }""")
            .build();
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 64L * groups);
    var in = device.buffer("in", INT32, 64L * groups + 1).slice(1, 64L * groups);
    var out = device.buffer("out", INT32, groups + 3L).slice(3, groups);
    host.copyFrom(IntStream.range(0, 64 * groups).map(i -> i / 64).toArray());
    stream.copy(host, in);
    stream.launch(sum, Grid.of(16L * groups).inGroupsOf(16), in, out);

    assertThat(download(stream, out).toIntArray())
        .isEqualTo(IntStream.range(0, groups).map(i -> 128 * i).toArray());
  }

  @Test
  void twoWrittenSlicesThatOverlapAreRefusedWhereOneWouldBeCopied() {
    Kernel both =
        Kernel.named("both")
            .writes("a", INT32)
            .writes("b", INT32)
            .opencl("kernel void both(global int* a, global int* b) { a[0] = 1; b[1] = 2; }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 3);
    stream.launch(both, Grid.of(1), x.slice(1, 2), x.slice(1, 2));

    assertThat(download(stream, x.slice(1, 2)).toIntArray()).containsExactly(1, 2);
    assertThatThrownBy(() -> stream.launch(both, Grid.of(1), x, x.slice(1, 2)))
        .hasMessageContaining("writes two slices of x that overlap");
  }

  @Test
  void aModelThatIsLoadedAgainBuildsNothing() {
    try (var context = new NativeContext("opencl:0", OpenClDriver.discoverDevices().getFirst())) {
      var cache = new ProgramCache(context);
      long[] programs = new long[2];
      for (int i = 0; i < programs.length; i++) {
        long kernel = cache.createKernel(ADD, ADD.openclBody().orElseThrow());
        programs[i] = Cl.GET_KERNEL_INFO.queryLong(kernel, 0x1194);
        Cl.RELEASE_KERNEL.release(kernel);
      }
      long held = Cl.LIVE_REFERENCES.get();
      cache.close();

      assertThat(programs[1]).isEqualTo(programs[0]);
      assertThat(held - Cl.LIVE_REFERENCES.get()).as("programs built").isOne();
    }
  }

  @Test
  void aGridPastTheKernelsLimitsIsRefusedAndARequiredGroupIsUsed() {
    Kernel kernel =
        Kernel.named("k")
            .writes("x", INT32)
            .opencl(
                "__attribute__((reqd_work_group_size(4, 1, 1))) kernel void k(global int* x) { x[get_global_id(0)] = get_local_size(0); }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 8);
    stream.launch(kernel, Grid.of(8), x);

    assertThat(download(stream, x).toIntArray()).containsOnly(4);
    assertThatThrownBy(() -> stream.launch(kernel, Grid.of(6), x))
        .hasMessageContaining("requires groups of [4, 1, 1]");
    assertThatThrownBy(() -> stream.launch(ADD, Grid.of(1 << 20).inGroupsOf(1 << 20), x, x, 1))
        .hasMessageContaining("a group has at most");
  }

  @Test
  void hostBuffersAreArgumentsToo() {
    Stream stream = device.stream("s");
    HostBuffer host = device.hostBuffer("host", INT32, 6);
    HostBuffer other = device.hostBuffer("other", INT32, 6);
    host.copyFrom(new int[] {1, 2, 3, 4, 5, 6});
    stream.launch(ADD, Grid.of(2), host.slice(1, 3), host.slice(1, 3), 10);
    stream.launch(ADD, Grid.of(1), host.slice(0, 5), host.slice(4, 2), 100);
    stream.fill(host.slice(5, 1), -1);
    stream.copy(host, other);
    stream.synchronize();

    assertThat(other.toIntArray()).containsExactly(1, 12, 13, 4, 101, -1);
  }

  @Test
  void anUnchangedArgumentIsSetAgainOnceItsSubBufferIsReleased() {
    Kernel count =
        Kernel.named("count")
            .updates("x", INT32)
            .opencl("kernel void count(global int* x) { x[0]++; }")
            .build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1_500);
    var counter = x.slice(0, 1);
    stream.fill(x, 0);
    stream.launch(count, Grid.of(1), counter);
    for (int length = 2; length <= 1_500; length++) {
      stream.launch(ADD, Grid.of(1), x.slice(0, length), x.slice(0, length), 0);
      stream.synchronize();
    }
    stream.launch(count, Grid.of(1), counter);
    stream.launch(count, Grid.of(1), counter);

    assertThat(download(stream, counter).toIntArray()).containsExactly(3);
  }

  @Test
  void pendingLaunchesMayUseMoreSlicesThanTheSubBufferCacheHolds() {
    try (Model model = device.model("m")) {
      Stream stream = model.stream("s");
      var x = model.buffer("x", INT32, 1_500);
      stream.fill(x, 0);
      Hold hold = hold(stream);
      IntStream.range(0, 1_500)
          .forEach(i -> stream.launch(ADD, Grid.of(1), x.slice(i, 1), x.slice(i, 1), i));
      hold.release();

      assertThat(download(stream, x).toIntArray()).isEqualTo(IntStream.range(0, 1_500).toArray());
    }
  }
}
