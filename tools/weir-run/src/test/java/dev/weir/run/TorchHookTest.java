package dev.weir.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Suppressions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TorchHookTest {
  @TempDir Path run;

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
    var traces = new ArrayList<>(List.of(TraceCheck.of(old, Suppressions.NONE).result(0)));

    new TorchHook(true).review(traces, List.of());

    assertThat(traces.getFirst().rank()).isEqualTo(1);
    assertThat(Path.of(traces.getFirst().file())).content().contains("\"rank\":1");
    assertThat(other).hasContent("another machine's");
    assertThat(run.resolve("rank0")).isEmptyDirectory();
  }
}
