package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.SampleRank;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Which traces are matched with which, and what that does to the exit code. */
class CheckCollectivesTest {
  @TempDir Path folder;

  @BeforeEach
  void writeTraces() throws IOException {
    SampleRank.store(folder.resolve("jobs/sum"), trace(0, "sum"), trace(1, "sum"));
    SampleRank.store(folder.resolve("jobs/max"), trace(0, "max"), trace(1, "max"));
    SampleRank.store(folder.resolve("bad"), trace(0, "sum"), trace(1, "max"));
    SampleRank.store(folder.resolve("broken"), trace(0, "sum"), trace(1, "max") + "]\n");
    SampleRank.store(folder.resolve("a/rank0"), trace(0, "sum"));
    SampleRank.store(folder.resolve("a/rank1"), trace(1, "max"));
    SampleRank.store(folder.resolve("b/rank1"), trace(1, "max"));
    Files.writeString(folder.resolve("rules"), "kind=collective-mismatch site=train.py:3\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      check --strict /jobs/sum                     | 0 | 2 collective calls matched across 2 ranks
      check --strict /jobs                         | 0 | 4 collective calls matched across 4 ranks
      check /bad                                   | 1 | 1 error, 0 warnings
      check /bad/r0.jsonl /bad/r1.jsonl            | 1 | error[collective-mismatch]
      check /jobs/sum/r0.jsonl /jobs/max/r1.jsonl  | 1 | error[collective-mismatch]
      check /a                                     | 1 | error[collective-mismatch]
      check /a/rank0 /a/rank1                      | 1 | error[collective-mismatch]
      check /a/rank0/r0.jsonl /b/rank1/r0.jsonl    | 0 | 0 of 2 collective calls matched
      check --strict /bad/r1.jsonl                 | 0 | note:
      check --strict /jobs/sum /jobs/sum/r0.jsonl  | 0 | 2 collective calls matched across 2 ranks
      check /broken                                | 2 | error[collective-mismatch]
      check --suppress /rules /bad                 | 0 | 1 suppressed
      report --out /p.html /bad                    | 1 | 1 error, 0 warnings
      report --out /p.html --suppress /rules /bad  | 0 | 0 errors
      check --strict /jobs/sum/r0.jsonl /jobs/sum/r1.jsonl /jobs/max/r0.jsonl /jobs/max/r1.jsonl | 0 | 4 collective calls matched
      """)
  void onlyTheRanksOfOneJobAreMatched(String command, int exit, String output) {
    CommandResult result = InProcessWeir.run(folder, command, false);

    assertThat(result.out()).contains(output);
    assertThat(result.exit()).isEqualTo(exit);
  }

  private static String trace(int rank, String reduction) {
    return new SampleRank(rank, 2).allReduce(reduction, 8, 3).exit();
  }
}
