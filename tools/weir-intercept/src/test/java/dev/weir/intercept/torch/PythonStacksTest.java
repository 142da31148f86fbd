package dev.weir.intercept.torch;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.RankStack;
import dev.weir.results.check.RankStack.Frame;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Reading the files that {@code _thread_dumps.py} leaves, of processes that have ended. */
class PythonStacksTest {
  /** Above any real pid. */
  private static final int PID = 900_000_000;

  @TempDir Path folder;

  @Test
  void keepsTheProgramsFramesAndTheFunctionThatItCalled() throws IOException {
    describe(PID, 1, 3, true);
    write(
        PID,
        "threads",
        """
        Thread 0x0000000000000003 (most recent call first):
          File "/py/lib/site-packages/tqdm/_monitor.py", line 60 in run

        Thread 0x0000000000000002 (most recent call first):
          File "/home/donn\\xe9es/\\u6570.py", line 4 in prefetch
          File "/py/lib/threading.py", line 1012 in run

        Current thread 0x0000000000000001 (most recent call first):
          File "/py/lib/site-packages/torch/_ops.py", line 819 in __call__
          File "/weir/weir_torch/dispatch_mode.py", line 60 in __torch_dispatch__
          File "/weir/weir_torch/waits.py", line 5 in wait
          File "/weir/sitecustomize.py", line 23 in _stop_hook
          File "/py/lib/site-packages/torch/c10d.py", line 90 in _finish
          File "/py/lib/site-packages/torch/c10d.py", line 80 in all_reduce
          File "/py/lib/site-packages/torch/logger.py", line 83 in wrapper
          File "/py/lib/site-packages/transformers/trainer.py", line 70 in train
          File "/py/lib/site-packages/torch/module.py", line 60 in _call_impl
          File "/home/./train.py", line 12 in <module>
        """);

    assertThat(stacks().read())
        .containsExactly(
            new RankStack(
                3,
                PID,
                List.of(
                    List.of(
                        new Frame("_finish", "/py/lib/site-packages/torch/c10d.py:90", true),
                        new Frame("all_reduce", "/py/lib/site-packages/torch/c10d.py:80", true),
                        new Frame(
                            "train", "/py/lib/site-packages/transformers/trainer.py:70", false),
                        new Frame("<module>", "train.py:12", false)),
                    List.of(new Frame("prefetch", "données/数.py:4", false)))));
  }

  @Test
  void takesNoLauncherForARankAndOfTwoAttemptsTheLater() throws IOException {
    describe(PID, 1, null, false);
    write(PID, "threads", mainThreadAt(1));
    describe(PID + 1, PID, 1, true);
    write(PID + 1, "threads", mainThreadAt(2));
    age(PID + 1, "json", Duration.ofSeconds(30));
    describe(PID + 2, PID, 1, true);
    write(PID + 2, "threads", mainThreadAt(3));

    assertThat(stacks().read()).extracting(RankStack::pid).containsExactly(PID + 2L);
  }

  @Test
  void aStackFromBeforeCtrlCCountsUnlessTheProgramCarriedOn() throws IOException {
    describe(PID, 1, 0, true);
    write(PID, "unwound", mainThreadAt(1));
    write(PID, "threads", mainThreadAt(2));
    assertThat(innermostSite()).isEqualTo("train.py:1");

    age(PID, "unwound", Duration.ofMinutes(5));
    assertThat(innermostSite()).isEqualTo("train.py:2");
  }

  @Test
  void aProcessThatDoesNotHoldItsFileGetsNoSignal() throws IOException {
    long self = ProcessHandle.current().pid();
    describe(self, 1, 0, true);
    write(self, "threads", "");
    write(PID, "json", "{\"rank\":");
    var signalled = new ArrayList<Long>();

    stacks().request((pid, _) -> signalled.add(pid));

    assertThat(signalled).isEmpty();
    assertThat(stacks().read()).isEmpty();
  }

  private PythonStacks stacks() {
    return new PythonStacks(folder, Path.of("/home"));
  }

  private String innermostSite() {
    return stacks().read().getFirst().threads().getFirst().getFirst().site();
  }

  private static String mainThreadAt(int line) {
    return "Thread 0x0000000000000001 (most recent call first):\n  File \"/home/train.py\", line "
        + line
        + " in main\n";
  }

  private void describe(long pid, long parent, Integer rank, boolean member) throws IOException {
    write(
        pid,
        "json",
        """
        {"parent":%s,"rank":%s,"member":%s,"signal":15,"descriptor":0,
         "main_thread":"0x0000000000000001","stdlib":"/py/lib",
         "framework":["/py/lib/site-packages/torch"],"hook":"/weir/weir_torch"}
        """
            .formatted(parent, rank, member));
  }

  private void write(long pid, String extension, String text) throws IOException {
    Files.writeString(fileOf(pid, extension), text);
  }

  private void age(long pid, String extension, Duration age) throws IOException {
    Files.setLastModifiedTime(fileOf(pid, extension), FileTime.from(Instant.now().minus(age)));
  }

  private Path fileOf(long pid, String extension) {
    return folder.resolve("python-" + pid + "." + extension);
  }
}
