package dev.weir.tests.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Follows the tutorial and the concepts page, and expects the output that they show. */
@Timeout(300)
class GettingStartedTest {
  private static final String PROMPT = "$ ./weir ";
  private static final List<String> JAVA = Manual.blocks("docs/getting-started.md", "java");
  private static final List<String> CONSOLE = Manual.blocks("docs/getting-started.md", "console");
  private static final String RACY = JAVA.getFirst();
  private static final String FIXED =
      RACY.replace("      compute.launch", JAVA.getLast() + "      compute.launch");

  @TempDir Path folder;

  @Test
  void theProgramRacesUntilItHasTheWaitThatTheFindingAsksFor() throws IOException {
    Files.writeString(folder.resolve("Scale.java"), RACY);
    CommandResult racy = follow(CONSOLE.get(0));

    assertThat(racy.err()).contains("error[race]", "compute.waitFor(transfer.record())");
    assertThat(racy.exit()).isOne();

    Files.writeString(folder.resolve("Scale.java"), FIXED);

    assertThat(follow(CONSOLE.get(2).replace("weir run", "weir run --strict")))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "[2.0, 4.0, 6.0, 8.0]\n");
  }

  @Test
  @Tag("slow")
  void shakingChangesItsResultUntilItIsFixed() throws IOException {
    Files.writeString(folder.resolve("Scale.java"), RACY);
    assertThat(follow(CONSOLE.get(1)).exit()).isOne();

    Files.writeString(folder.resolve("Scale.java"), FIXED);
    assertThat(follow(CONSOLE.get(3)).exit()).isZero();
  }

  @Test
  @Tag("slow")
  void theFaultyKernelIsNamedAndRoundOffIsClose() throws IOException {
    Files.createSymbolicLink(folder.resolve("examples"), Weir.ROOT.resolve("examples"));

    assertThat(CONSOLE).hasSize(6);
    assertThat(follow(CONSOLE.get(4)).exit()).isOne();
    assertThat(follow(CONSOLE.get(5)).exit()).isZero();
  }

  @ParameterizedTest
  @CsvSource({"0, 0, no findings", "1, 1, warning[race]: `scale`"})
  void theCallbackExamplesGetTheVerdictsThatTheConceptsPageGives(int example, int exit, String text)
      throws IOException {
    String body =
        """
        var stream = transfer;
        var upload = transfer;
        var input = host;
        var result = host;
        var grid = Grid.of(4);
        var latch = new java.util.concurrent.CountDownLatch(1);
        host.copyFrom(new float[4]);
        transfer.fill(x, 0);
        """
            + Manual.blocks("docs/concepts.md", "java").get(example);
    String start = RACY.substring(0, RACY.indexOf("host.copyFrom"));
    Files.writeString(
        folder.resolve("Scale.java"),
        start.replace("args)", "args) throws InterruptedException") + body + "}}}");

    CommandResult result = new Weir(folder).run("run", "--strict", "Scale.java");

    assertThat(result.err()).contains(text);
    assertThat(result.exit()).isEqualTo(exit);
  }

  /** Runs a block's commands. The last must print the block's other lines, in their order. */
  private CommandResult follow(String block) throws IOException {
    CommandResult last = null;
    for (String line : block.lines().filter(each -> each.startsWith(PROMPT)).toList()) {
      last = new Weir(folder).run(line.substring(PROMPT.length()).split(" ", -1));
    }
    assertThat((last.out() + last.err()).lines())
        .containsSubsequence(
            block.lines().filter(each -> !each.startsWith(PROMPT) && !each.equals("...")).toList());
    return last;
  }
}
