package dev.weir.diff.replica;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.format.DumpLayout;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Each run has four ranks, which replicate a parameter `w`. */
class ReplicaChecksumsTest {
  @TempDir Path run;

  @Test
  void theRanksThatDumpedNothingAreKnown() throws IOException {
    step(0, "aaaaaaaa", true);
    step(2, "aaaaaaaa", true);

    ReplicaChecksums checksums = ReplicaChecksums.of(run);

    assertThat(checksums.anyDiffer()).isFalse();
    assertThat(checksums.ranksNotDumped()).containsExactly(1, 3);
  }

  @Test
  void aStepThatWasCutShortBeforeItsSetupIsRead() throws IOException {
    step(0, "aaaaaaaa", true);
    step(1, "bbbbbbbb", false);

    assertThat(ReplicaChecksums.of(run).anyDiffer()).isTrue();
  }

  private void step(int rank, String checksum, boolean hasSetup) throws IOException {
    Path folder = Files.createDirectories(run.resolve("rank" + rank + "/dump/step1"));
    Files.writeString(
        folder.resolve("index.jsonl"),
        """
        {"version":1}
        {"order":0,"name":"w","dtype":"float32","shape":[1],"file":"w.safetensors",\
        "role":"parameter","layout":{"mesh":"data=4","sharded":{},"partial":[],"device":%d,\
        "ranks":4,"shape":[1],"replicated":["data"],"checksum":"crc32:%s"}}
        """
            .formatted(rank, checksum));
    if (hasSetup) {
      Files.writeString(folder.resolve(DumpLayout.SETUP), "{}");
    }
  }
}
