package dev.weir.tests.run;

import static dev.weir.base.testing.SampleTraces.EXIT;
import static dev.weir.base.testing.SampleTraces.SYNC;
import static dev.weir.base.testing.SampleTraces.race;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.cli.ScriptedProgram;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Whatever Weir runs out of, it reports what it found, names the cause, and closes the run. */
@Tag("slow")
@Timeout(300)
class ShortageTest {
  private static final String RACE = race("x", "main.c:5");

  @TempDir Path folder;
  private Weir weir;
  private ScriptedProgram program;

  @BeforeEach
  void prepare() throws IOException {
    weir = new Weir(folder);
    program = new ScriptedProgram(folder);
    // The build must not be made under a limit.
    weir.run("--version");
  }

  @Test
  void outOfHeap() throws IOException {
    String allocations =
        IntStream.range(0, 300_000)
            .mapToObj("{\"op\":\"alloc\",\"buffer\":\"live%s\",\"bytes\":8}\n"::formatted)
            .collect(joining());
    program.send(RACE + allocations + EXIT).then("echo ended").write();
    weir.environment.put("WEIR_JAVA_OPTIONS", "-Xmx40m");

    CommandResult run = runUnder("true");

    assertThat(run.out()).isEqualTo("ended\n");
    assertThat(run.err()).contains("error[race]", "process-1.jsonl: out of memory");
    assertThat(run.exit()).isEqualTo(2);
    assertClosed();
    assertThat(folder.resolve("out/rank0/process-1.jsonl")).hasContent(RACE + allocations + EXIT);
    for (String path : List.of("out", "out/rank0/process-1.jsonl")) {
      CommandResult check = weir.run("check", path);
      assertThat(check.out() + check.err()).contains("error[race]", "out of memory");
      assertThat(check.exit()).isEqualTo(2);
    }
  }

  @Test
  void outOfHeapWhileAnOpenClProgramsCallsAreRead() throws IOException {
    Path source =
        Files.writeString(
            folder.resolve("hoard.c"),
            """
            #define CL_TARGET_OPENCL_VERSION 120
            #include <CL/cl.h>
            #include <stdio.h>
            int main(void) {
              cl_context context = clCreateContextFromType(0, CL_DEVICE_TYPE_ALL, 0, 0, 0);
              cl_device_id device;
              clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, 0);
              cl_mem x = clCreateBuffer(context, 0, 4, 0, 0);
              for (int i = 0; i < 2; i++) {
                clEnqueueFillBuffer(clCreateCommandQueue(context, device, 0, 0), x, &i, 4, 0, 4, 0, 0, 0);
              }
              for (int i = 0; i < 300000; i++) clCreateBuffer(context, 0, 4, 0, 0);
              puts("ended");
            }
            """);
    program.then(NativePrograms.compile(folder.resolve("hoard"), source.toString())).write();
    weir.environment.put("WEIR_JAVA_OPTIONS", "-Xmx48m");

    CommandResult run = runUnder("true");

    assertThat(run.out()).isEqualTo("ended\n");
    assertThat(run.err()).contains("error[race]", "out of memory", "1 trace not wholly checked");
    assertClosed();
  }

  @Test
  void manyProcessesAtOnceFitInFewDescriptors() throws IOException {
    startAtOnce(150, 2);

    CommandResult run = runUnder("ulimit -n 256");

    assertThat(run.err()).containsOnlyOnce("error[race]").contains("from 150 traces");
    assertThat(run.exit()).isEqualTo(1);
  }

  @Test
  void processesThatDoNotFitWaitForOthersToEnd() throws IOException {
    startAtOnce(100, 1);

    assertThat(runUnder("ulimit -n 100").err()).contains("seen 100 times", "from 100 traces");
  }

  @Test
  void outOfDescriptors() throws IOException {
    startAtOnce(60, 9);

    CommandResult run = runUnder("ulimit -n 48");

    assertThat(run.err()).contains("error[race]", "went unchecked: out of file descriptors");
    assertThat(run.exit()).isEqualTo(2);
    assertClosed();
    assertThat(weir.run("check", "out").exit()).isEqualTo(2);
  }

  @Test
  void manyRanksGetPastTheSoftLimit() throws IOException {
    List<String> limited = List.of("bash", "-c", "ulimit -Sn 64; exec \"$@\"", "-");

    assertThat(
            weir.startUnder(limited, "run", "-n", "70", "--no-slice", "--", "echo").finish().out())
        .hasLineCount(70);
  }

  @Test
  void aRaceThatCannotBeStoredIsStillInTheRun() throws IOException {
    program.send(SYNC.repeat(10_000) + RACE + EXIT).write();

    CommandResult run = runUnder("ulimit -f 64");

    assertThat(run.err()).contains("error[race]", "could not be written (File too large)");
    assertClosed();
    assertThat(weir.run("check", "out"))
        .matches(check -> check.exit() == 1 && check.out().contains("error[race]"));
  }

  @Test
  void noRoomAtTheStartNamesTheFileAndLeavesTheFolderFree() throws IOException {
    program.then("echo ran").write();

    // Weir's own message goes through a pipe, which the limit does not reach.
    CommandResult run = runIn("(ulimit -f 0; exec \"$@\") 2>&1 | cat");

    assertThat(run.out()).isEqualTo("weir: out/run.json: File too large\n");
    assertThat(runUnder("true").out()).isEqualTo("ran\n");
  }

  private void startAtOnce(int processes, int seconds) throws IOException {
    String sender = program.sender(RACE + EXIT, seconds);
    program.then("for i in $(seq %s); do %s & done; wait".formatted(processes, sender)).write();
  }

  private CommandResult runUnder(String limit) throws IOException {
    return runIn(limit + "; exec \"$@\"");
  }

  private CommandResult runIn(String script) throws IOException {
    return weir.startUnder(
            List.of("bash", "-c", script, "-"), "run", "--out", "out", "--", "sh", "program.sh")
        .finish();
  }

  private void assertClosed() {
    assertThat(Weir.read(folder.resolve("out/run.json"))).contains("\"status\":\"exited\"");
  }
}
