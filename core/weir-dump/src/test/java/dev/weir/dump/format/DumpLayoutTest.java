package dev.weir.dump.format;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DumpLayoutTest {
  @TempDir Path run;

  @Test
  void stepsAreFoundInNumericOrderAndOtherNamesAreIgnored() throws IOException {
    for (String folder :
        List.of(
            "rank10/dump/step1",
            "rank2/dump2/step1",
            "rank2/dump/step10",
            "rank2/dump/step9",
            "rank02/dump/step1",
            "rank2/dump/step01",
            "ranks/dump/step1")) {
      Files.createDirectories(run.resolve(folder));
    }
    Files.createFile(run.resolve("rank3"));

    assertThat(DumpLayout.rankFolders(run)).containsOnlyKeys(2, 10);
    assertThat(DumpLayout.stepFolders(run))
        .map(Object::toString)
        .containsExactly(
            "step 9 of rank 2",
            "step 10 of rank 2",
            "step 1 of rank 2's process 2",
            "step 1 of rank 10");
    assertThat(DumpLayout.stepFolders(run.resolve("absent"))).isEmpty();
  }

  @ParameterizedTest
  @CsvSource({
    "/r/rank0, true",
    "/r/rank0/dump2, true",
    "/r/rank0/dump/step3, true",
    "/r, false",
    "/r/rank0/step3, false"
  })
  void aPartOfARunIsRecognizedByItsPath(String path, boolean recognized) {
    assertThat(DumpLayout.isRankOrStepPath(Path.of(path))).isEqualTo(recognized);
  }
}
