package dev.weir.dump.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredStepTest {
  @TempDir Path folder;

  @Test
  void entriesAreSortedIntoTheOrderOfTheCalls() throws IOException {
    StoredStep step = read(entry(1, "b") + entry(0, "a") + "{'end':'step','tensors':2}\n", true);

    assertThat(step.entries()).extracting(IndexEntry::name).containsExactly("a", "b");
    assertThat(step.unfinished()).isNull();
  }

  @Test
  void anExitFinishesAStepUnlessTheProgramFailed() throws IOException {
    assertThat(read("{'end':'exit'}\n", false).unfinished()).isNull();
    assertThat(read("{'end':'exit'}\n", true).unfinished()).isEqualTo("the program failed in it");
  }

  @Test
  void aTruncatedStepGivesItsReason() throws IOException {
    assertThat(read("{'end':'cut','reason':'no room'}\n", false))
        .isEqualTo(new StoredStep(List.of(), "no room", true));
  }

  @Test
  void aLastLineWithNoLineFeedIsIgnored() throws IOException {
    StoredStep step = read(entry(0, "a") + entry(1, "b").strip(), false);

    assertThat(step.entries()).extracting(IndexEntry::name).containsExactly("a");
    assertThat(step.unfinished()).contains("was stopped");
    assertThat(step.truncated()).isFalse();
  }

  @Test
  void aWrongCountOfTensorsIsAnErrorAtItsLine() {
    assertThatThrownBy(() -> read(entry(0, "a") + "{'end':'step','tensors':2}\n", false))
        .hasMessageContainingAll("index.jsonl: line 3", "`tensors` must be 1");
  }

  private static String entry(int order, String name) {
    return "{'order':%s,'name':'%s','dtype':'bool','shape':[],'statistics':{}}\n"
        .formatted(order, name);
  }

  private StoredStep read(String lines, boolean programFailed) throws IOException {
    Files.writeString(
        folder.resolve(DumpLayout.INDEX), ("{'version':1}\n" + lines).replace('\'', '"'));
    return StoredStep.read(folder, programFailed);
  }
}
