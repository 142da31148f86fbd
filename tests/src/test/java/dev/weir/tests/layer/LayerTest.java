package dev.weir.tests.layer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.sanitizer.Verdict;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** OpenCL programs under {@code weir run}, end to end. */
@Timeout(300)
class LayerTest {
  private static final String EXAMPLE = Weir.ROOT.resolve("examples/two_queues.c").toString();

  @TempDir static Path built;
  @TempDir Path folder;

  private Weir weir;

  @BeforeAll
  static void build() throws IOException {
    NativePrograms.compileCases(built.resolve("cases"));
  }

  @BeforeEach
  void makeWeir() throws IOException {
    weir = new Weir(folder);
    Files.copy(built.resolve("cases"), folder.resolve("cases"));
  }

  @Test
  void theManualsExampleGivesWhatItShowsAndItsFixIsClean() throws IOException {
    Path copy = Files.createDirectory(folder.resolve("examples")).resolve("two_queues.c");
    String program =
        NativePrograms.compile(
            folder.resolve("two_queues"), "-g", Files.copy(Path.of(EXAMPLE), copy).toString());
    String shown = Manual.blocks("docs/guides/opencl-programs.md", "").getFirst();

    CommandResult racy = weir.run("run", "--", program);
    assertThat(racy.err()).contains(shown.substring(shown.indexOf("error[")).strip());
    assertThat(racy.exit()).isOne();
    assertThat(weir.run("run", "--strict", "--", program, "fixed"))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "42\n");
  }

  @Test
  void withNoDebugInformationAFrameIsASymbolOrAnOffset() throws IOException {
    String symbols = NativePrograms.compile(folder.resolve("symbols"), EXAMPLE);
    String stripped = NativePrograms.compile(folder.resolve("stripped"), "-s", EXAMPLE);

    assertThat(weir.run("run", "--", symbols).err())
        .containsPattern("queue2 +symbols\\(main\\+0x\\p{XDigit}+\\)\n +write");
    assertThat(weir.run("run", "--", stripped).err())
        .containsPattern("queue2 +stripped\\+0x\\p{XDigit}+\n +write");
    assertThat(weir.run("run", "--no-sites", "--", symbols).err())
        .containsPattern("queue2 +trace line");
  }

  @Test
  void aPyOpenClRaceIsNamedByItsPythonLines() throws IOException {
    Prerequisites.requireFile("/usr/lib/python3/dist-packages/pyopencl");
    // Only the installed package's lines are left out, and not those of any folder of its name.
    Files.copy(
        Weir.ROOT.resolve("tests/src/test/python/two_queues.py"),
        Files.createDirectory(folder.resolve("pyopencl")).resolve("q.py"));

    CommandResult racy = weir.run("run", "--", "/usr/bin/python3", "pyopencl/q.py");
    assertThat(racy.err())
        .contains(
            "`clEnqueueReadBuffer` reads buffer2[0, 4) while `add`",
            "q.py:17   cl.enqueue_copy(second",
            "q.py:15   made = add(",
            "1 error");
    assertThat(weir.run("run", "--", "/usr/bin/python3", "pyopencl/q.py", "fixed"))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "41\n");
  }

  @Test
  void withoutClangAGuessIsAWarningUntilAFileStatesTheAccessModes() throws IOException {
    weir.environment.put("WEIR_CLANG", "absent-clang");
    CommandResult guessed = weir.run("run", "--", "./cases", "two_readers", "fixed");
    assertThat(guessed.err())
        .contains(
            "warning[race]",
            "assumed",
            "which arguments `copy` writes is a guess, since WEIR_CLANG names no program");
    assertThat(guessed.exit()).isZero();

    Files.writeString(
        folder.resolve("overrides"),
        "copy * read\r\ncopy to write # out\r\ncopy 9 read\nblur 0 none\n");
    CommandResult stated =
        weir.run("run", "--kernel-args=overrides", "--", "./cases", "two_readers", "fixed");
    assertThat(stated.err())
        .contains(
            "no findings",
            "overrides: line 3: `copy` has no argument known as `9`",
            "overrides: line 4: no kernel named `blur`");
    assertThat(
            weir.run("run", "--kernel-args=overrides", "--", "./cases", "two_readers", "bug")
                .exit())
        .isOne();
  }

  @Test
  void theManualsOverridesAreReadAndAMalformedOneIsRejectedBeforeTheProgramStarts()
      throws IOException {
    Files.writeString(
        folder.resolve("overrides"),
        Manual.blocks("docs/guides/opencl-programs.md", "text").getFirst() + "\nblur in reads\n");
    CommandResult result = weir.run("run", "--kernel-args=overrides", "--", "echo", "started");

    assertThat(result.err()).containsPattern("overrides: line [45]: `reads` is not an access mode");
    assertThat(result).extracting(CommandResult::exit, CommandResult::out).containsExactly(2, "");
  }

  @ParameterizedTest
  @ValueSource(strings = {"pthread", "basic"})
  void underKernelCheckACrashNamesOnlyItsKernelAndItsLaunch(String device) throws IOException {
    weir.environment.put("POCL_DEVICES", device);
    CommandResult result =
        weir.run("run", "--kernel-check", "--out=run", "--", "./cases", "crash", "bug");

    assertThat(result.err())
        .containsOnlyOnce("ends while kernel")
        .contains("`crash`", "cases/scenarios.c:");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  void underKernelCheckEachKernelFinishesBeforeTheNextStarts() throws IOException {
    assertThat(
            weir.run(
                    "run",
                    "--strict",
                    "--kernel-check",
                    "--out=run",
                    "--",
                    "./cases",
                    "many_kernels",
                    "bug")
                .exit())
        .isZero();
    var seen = new StringBuilder();
    for (String line : Files.readAllLines(folder.resolve("run/rank0/process-1.jsonl"))) {
      seen.append(line.contains("kernel_start") ? "(" : line.contains("kernel_finish") ? ")" : "");
    }

    assertThat(seen).hasToString("()".repeat(60));
  }

  @Test
  void aProgramThatOutlivesWeirRunsOnUnchecked() throws IOException {
    weir.environment.put("TMPDIR", folder.toString());
    Weir.Started started =
        weir.start("run", "--kernel-check", "--", "./cases", "outlives_weir", "bug");
    started.awaitOutput("waiting");
    ProcessHandle program =
        started
            .process()
            .children()
            .filter(child -> child.info().command().orElse("").endsWith("cases"))
            .findFirst()
            .orElseThrow();
    started.process().destroyForcibly();
    while (!Weir.read(started.out()).contains("ended") && program.isAlive()) {
      LockSupport.parkNanos(10_000_000);
    }

    // A killed run leaves its temporary folder, which may have a link out of the test's.
    try (var left = Files.find(folder, 2, (_, attributes) -> attributes.isSymbolicLink())) {
      for (Path link : left.toList()) {
        Files.delete(link);
      }
    }

    assertThat(Weir.read(started.out())).contains("read 7");
    assertThat(Weir.read(started.err())).contains("this process goes on unchecked");
  }

  @Test
  void theUsersOwnLayerStaysOnAndAChildProcessHasBoth() throws IOException {
    weir.environment.put(
        "OPENCL_LAYERS",
        NativePrograms.compile(folder.resolve("other.so"), "-shared", "-fPIC", "other_layer.c"));
    CommandResult result = weir.run("run", "--", "./cases", "starts_another", "bug");

    assertThat(result.out().lines().filter(line -> line.contains("sees clFinish"))).hasSize(6);
    assertThat(result.err()).contains("1 error, 0 warnings", "from 2 traces");
  }

  @Test
  void newerCommandBuffersAreUnderstoodAndASemaphoreCausesNoFalseAlarm() throws IOException {
    weir.environment.put(
        "OPENCL_LAYERS",
        NativePrograms.compile(folder.resolve("newer.so"), "-shared", "-fPIC", "newer_driver.c"));

    assertThat(weir.run("run", "--", "./cases", "newer_command_buffer", "bug").err())
        .contains(
            "`clCommandSVMMemcpyKHR` reads svm1[8, 16) while `clCommandSVMMemFillKHR`",
            "1 error, 0 warnings");
    assertThat(weir.run("run", "--", "./cases", "semaphore", "bug").err())
        .contains(
            "clEnqueueWaitSemaphoresKHR is an extension that Weir cannot model",
            "0 errors, 2 warnings");
  }

  @Test
  void aBlockingWriteIsCompleteOnlyWhereThePlatformsVersionSaysSo() throws IOException {
    String[] asked = {
      "run",
      "--blocking-writes=enqueued",
      "--kernel-check",
      "--",
      "./cases",
      "reads_after_blocking_write",
      "bug"
    };
    assertThat(weir.run(asked).err()).contains("0 errors, 1 warning", "enqueued is given");

    String old =
        NativePrograms.compile(folder.resolve("old.so"), "-shared", "-fPIC", "old_platform.c");
    String script =
        "./cases $0 bug; export OPENCL_LAYERS=$1:$OPENCL_LAYERS; ./cases $0 fixed; ./cases $0 bug";
    CommandResult result =
        weir.run("run", "--out=run", "--", "sh", "-c", script, "reads_after_blocking_write", old);
    assertThat(result.err())
        .contains("warning[race]", "since the platform has OpenCL 1.2")
        .doesNotContain("weir shake");
    assertThat(NativePrograms.verdicts(folder.resolve("run")))
        .extracting(verdict -> verdict.findings().size())
        .containsExactly(0, 0, 1);
  }

  @Test
  void aNonBlockingTransferGetsANoteThatIsNoWarning() throws IOException {
    CommandResult result = weir.run("run", "--strict", "--", "./cases", "shaken_early_load", "bug");

    assertThat(result.err()).contains("`clEnqueueReadBuffer` is non-blocking", "only `weir shake`");
    assertThat(result.exit()).isZero();
  }

  @Test
  void whatCannotBeTracedIsNeverCalledClean() throws IOException {
    weir.environment.put("POCL_DEVICES", "basic");
    for (String scenario : List.of("child_uses_inherited_objects", "closes_every_file")) {
      assertThat(weir.run("run", "--", "./cases", scenario, "bug").err())
          .contains("warning[not-modelled]", "is given a queue that was made before", "0 errors");
    }
  }

  @Test
  void nothingIsLostWhenTheRingFills() throws IOException {
    assertThat(weir.run("run", "--", "./cases", "overflows_the_ring", "bug").err())
        .contains("error[race]: `late` reads buffer1");
  }

  @Test
  void aWeirProgramIsTracedOnceAndOtherContextsInItsProcessStillAre() throws IOException {
    String library =
        NativePrograms.compile(folder.resolve("example.so"), "-shared", "-fPIC", EXAMPLE);
    String scale = Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst();
    Files.writeString(folder.resolve("Scale.java"), scale);
    assertThat(weir.run("run", "--strict", "--out=alone", "Scale.java").exit()).isZero();
    assertThat(sources("alone")).containsExactly("weir-java");

    Files.writeString(
        folder.resolve("Scale.java"),
        scale
            .replace(
                "import dev.weir.runtime.*;",
                "import dev.weir.runtime.*; import java.lang.foreign.*;")
            .replace("String[] args)", "String[] args) throws Throwable")
            .replace(
                "stream.synchronize();",
                """
                stream.synchronize();
                Linker.nativeLinker().downcallHandle(
                    SymbolLookup.libraryLookup(args[0], Arena.global()).findOrThrow("main"),
                    FunctionDescriptor.ofVoid(ValueLayout.JAVA_INT)).invoke(0);"""));
    assertThat(weir.run("run", "--out=mixed", "Scale.java", library).err())
        .contains("`twice` reads buffer1", "1 error, 0 warnings");
    assertThat(sources("mixed")).containsExactlyInAnyOrder("weir-java", "weir-opencl");
  }

  private List<String> sources(String run) throws IOException {
    var sources = new ArrayList<String>();
    for (Verdict verdict : NativePrograms.verdicts(folder.resolve(run))) {
      sources.add(verdict.header().source());
    }
    return sources;
  }
}
