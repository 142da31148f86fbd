package dev.weir.intercept;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.intercept.opencl.BlockingWrites;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.intercept.opencl.oclgrind.OclgrindHook;
import dev.weir.intercept.runtime.JavaRuntimeHook;
import dev.weir.intercept.torch.TorchHook;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.schedule.SchedulePlan;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The hooks together, as the launcher uses them. */
class HookSetTest {
  @TempDir Path run;
  @TempDir Path sockets;
  @TempDir Path built;

  private final Map<String, String> environment = new HashMap<>();
  private final List<String> messages = new ArrayList<>();

  @BeforeEach
  void buildTheLayer() throws IOException {
    Files.createFile(built.resolve("libweir-opencl.so"));
    environment.put("WEIR_RUN_DIR", run.toString());
  }

  @Test
  void eachProducerIsPutAheadOfOrBesideWhatTheUserHas() throws IOException {
    environment.put("PYTHONPATH", "mine");
    environment.put("OPENCL_LAYERS", "/outer/libweir-opencl.so:other.so");

    configure(hooks(true), null);

    assertThat(environment)
        .containsEntry("PYTHONPATH", built.resolve("torch") + ":mine")
        .containsEntry("OPENCL_LAYERS", "other.so:" + built.resolve("libweir-opencl.so"))
        .containsEntry("CLASSPATH", ".:weir.jar")
        .containsEntry("WEIR_DEVICE", "cpu")
        .doesNotContainKeys("WEIR_SHAKE", "WEIR_OPENCL_HOLD", "WEIR_TORCH_NO_TRACE");
  }

  @Test
  void aFolderWithAColonIsReachedThroughALink() throws IOException {
    built = Files.createDirectory(built.resolve("a:b"));

    configure(hooks(true), null);

    assertThat(environment).containsEntry("PYTHONPATH", sockets.resolve("torch").toString());
    assertThat(Files.readSymbolicLink(sockets.resolve("torch"))).isEqualTo(built.resolve("torch"));
  }

  @Test
  void aPlanReachesEveryProducerThatCanFollowItAndIsNotInherited() throws IOException {
    configure(hooks(true), new SchedulePlan(3, List.of(), false, 1, Duration.ZERO, run));
    assertThat(environment).containsKey("WEIR_SHAKE").containsEntry("WEIR_OPENCL_HOLD", "shake");

    configure(hooks(true), null);
    assertThat(environment).doesNotContainKeys("WEIR_SHAKE", "WEIR_OPENCL_HOLD");
  }

  @Test
  void aGreetingIsTakenByItsHookAndATraceByNone() throws IOException {
    try (AttachedHooks attached = hooks(true).attach(null);
        var channel = SocketChannel.open()) {
      RecordedProcess process =
          attached.accept("weir-opencl 7 abc RANK=33\n".getBytes(UTF_8), channel).orElseThrow();

      assertThat(List.of(process.source(), process.pid(), process.rankOr(0)))
          .isEqualTo(List.of("weir-opencl", 7L, 3));
      assertThat(attached.accept("{\"op\":\"trace\"}\n".getBytes(UTF_8), channel)).isEmpty();
    }
  }

  @Test
  void aSilentRunGetsTheMostSpecificReason() throws IOException {
    assertThat(hooks(true).attach(null).whyNothingWasSeen(List.of()))
        .isEqualTo(
            "the program must use OpenCL through an ICD loader that has layers (ocl-icd 2.3 or later, or Khronos's), import torch in a Python 3.10 or later that keeps $PYTHONPATH, use a Weir device, or write a trace to $WEIR_TRACE_SOCKET");

    Files.delete(built.resolve("libweir-opencl.so"));
    Files.writeString(built.resolve("opencl.absent"), "no compiler\n");
    assertThat(hooks(true).attach(null).whyNothingWasSeen(List.of()))
        .isEqualTo(
            "if this is an OpenCL program, Weir's layer for those is not built: no compiler");
    assertThat(hooks(true).attach(null).whyNothingWasSeen(List.of(trace("weir-torch", run))))
        .isEqualTo("PyTorch ran no operator on a CUDA or NPU device");
    assertThat(hooks(false).attach(null).whyNothingWasSeen(List.of()))
        .startsWith("--no-torch-trace");
    assertThat(hooks(false).isAnyTracingOff()).isTrue();
    assertThat(hooks(true).isAnyTracingOff()).isFalse();
  }

  @Test
  void processesThatTheLayerCouldNotRecordAreNamedOnce() throws IOException {
    AttachedHooks attached = configure(hooks(true), null);
    for (int pid : List.of(12, 11)) {
      Files.writeString(
          Path.of(environment.get("WEIR_OPENCL_NOTICES") + pid + ".unrecorded"), "it cannot");
    }

    assertThat(attached.whyNothingWasSeen(List.of())).startsWith("process 11 used OpenCL");
    assertThat(attached.diagnose(List.of(), true).warnings())
        .containsExactly(
            "the OpenCL calls of process 11 (and of 1 more) were not checked, since it cannot");
    assertThat(run).isEmptyDirectory();
  }

  @Test
  void onlyAFailedOpenClProgramIsPointedAtTheKernelCheck() throws IOException {
    AttachedHooks attached = hooks(true).attach(null);

    assertThat(attached.diagnose(List.of(trace("weir-opencl", run)), false).notes())
        .containsExactly("--kernel-check would name the kernel that was running, if one was");
    assertThat(attached.diagnose(List.of(trace("weir-opencl", run)), true).notes()).isEmpty();
    assertThat(attached.diagnose(List.of(trace("weir-java", run)), false).notes()).isEmpty();
  }

  @Test
  void aRunThatDumpedNothingLearnsWhichProducersDump() throws IOException {
    assertThat(hooks(true).dumpRequirements())
        .isEqualTo(
            "in PyTorch or on Weir's runtime, where it must call dump unless --dump-kernels is given");
  }

  @Test
  void shakeLearnsWhichProducersItCanReorder() throws IOException {
    HookSet hooks = hooks(true);

    assertThat(List.of("weir-java", "weir-opencl", "weir-torch", "other"))
        .filteredOn(source -> hooks.canShake(trace(source, run)))
        .containsExactly("weir-java", "weir-opencl");
    assertThat(hooks.notShakenWarning())
        .isEqualTo(
            "a process that uses neither Weir's runtime nor OpenCL was checked, and not shaken; to shake CUDA PyTorch, add --virtual-gpus N");
    assertThat(hooks.whyNothingWasHeld(false))
        .isEqualTo(
            "the program must enqueue commands through Weir's runtime or OpenCL; to shake CUDA PyTorch, add --virtual-gpus N");
    assertThat(hooks.whyNothingWasHeld(true))
        .isEqualTo(
            "the device runs each on the thread that enqueues it, as Oclgrind and PoCL's basic device do");
  }

  @Test
  void aTraceMovesToItsGroupsRankBesideAnotherOfItsName() throws IOException {
    Path old = Files.createDirectory(run.resolve("rank0")).resolve("process-1.jsonl");
    Files.writeString(
        old,
        """
        {"op":"trace","version":1,"source":"weir-torch","pid":7,"rank":0}
        {"op":"exit"}
        """);
    Files.writeString(run.resolve("rank0/.rank-of-7"), "1");
    Path other = Files.createDirectory(run.resolve("rank1")).resolve("process-1.jsonl");
    Files.writeString(other, "another machine's");

    CheckedTrace moved =
        hooks(true).attach(null).underTrueRank(trace("weir-torch", old), messages::add);

    assertThat(moved.rank()).isEqualTo(1);
    assertThat(Path.of(moved.file())).content().contains("\"rank\":1");
    assertThat(other).hasContent("another machine's");
    assertThat(run.resolve("rank0")).isEmptyDirectory();
    assertThat(messages).isEmpty();
  }

  @Test
  void anUnreadableRankIsAWarning() throws IOException {
    Files.writeString(run.resolve(".rank-of-7"), "");
    CheckedTrace trace = trace("weir-torch", run.resolve("process-1.jsonl"));

    assertThat(hooks(true).attach(null).underTrueRank(trace, messages::add)).isSameAs(trace);
    assertThat(messages).singleElement().asString().contains("is listed under the wrong rank");
  }

  @Test
  void oclgrindReplacesTheDriversAndItsLogBecomesATrace() throws IOException {
    var all = new ArrayList<>(hooks(true).hooks());
    all.add(new OclgrindHook(Path.of("oclgrind.so")));
    environment.put("OCL_ICD_FILENAMES", "vendor.so");
    var trace = new ByteArrayOutputStream();

    try (AttachedHooks attached = configure(new HookSet(all), null)) {
      Files.writeString(Path.of(environment.get("OCLGRIND_LOG")), "Invalid read of size 4\n");
      attached.sendFinalTraces(() -> trace, messages::add);
    }

    assertThat(environment)
        .containsEntry("WEIR_DEVICE", "opencl")
        .containsEntry("OCL_ICD_FILENAMES", built.resolve("libweir-opencl.so").toString());
    assertThat(trace.toString(UTF_8)).contains("\"oclgrind\"", "out-of-bounds", "\"exit\"");
    assertThat(messages).isEmpty();
    assertThat(Path.of(environment.get("OCL_ICD_VENDORS"))).doesNotExist();
  }

  @Test
  void aHookThatCannotAttachLeavesNoOtherOpen() {
    var closed = new AtomicBoolean();
    Hook first =
        _ ->
            new Attachment() {
              @Override
              public void configure(Map<String, String> variables, Path socket) {}

              @Override
              public void close() {
                closed.set(true);
              }
            };
    Hook failing =
        _ -> {
          throw new IOException("no pipe");
        };

    assertThatThrownBy(() -> new HookSet(List.of(first, failing)).attach(null))
        .hasMessage("no pipe");
    assertThat(closed).isTrue();
  }

  private HookSet hooks(boolean tracesTorch) throws IOException {
    var files = new HookFiles(built);
    return new HookSet(
        List.of(
            new JavaRuntimeHook(
                new JavaRuntimeHook.RuntimeOptions("cpu", false, false, "java", "weir.jar")),
            new TorchHook(files, new TorchHook.TorchOptions(tracesTorch, false, false)),
            new OpenClHook(
                files,
                new OpenClHook.LayerOptions(true, false, BlockingWrites.AUTO, List.of(), built))));
  }

  private AttachedHooks configure(HookSet hooks, SchedulePlan plan) throws IOException {
    AttachedHooks attached = hooks.attach(plan);
    attached.configure(environment, sockets.resolve("trace0"));
    return attached;
  }

  /** The trace of process 7 on rank 0, which did nothing and did not exit. */
  private static CheckedTrace trace(String source, Path file) {
    var sanitizer = new Sanitizer();
    sanitizer.accept(new TraceEvent.Header(TraceEvent.VERSION, source, 0, 7L, Origin.NONE));
    return new CheckedTrace(file.toString(), 0, sanitizer.finish());
  }
}
