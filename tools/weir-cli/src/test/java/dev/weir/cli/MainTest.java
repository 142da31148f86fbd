package dev.weir.cli;

import static dev.weir.base.testing.SampleTraces.SYNC;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MainTest {
  @TempDir Path folder;

  @Test
  void everyCommandsHelpHasAnExample() {
    for (String command : InProcessWeir.parser().getSubcommands().keySet()) {
      assertThat(InProcessWeir.run(folder, command + " --help", false).out())
          .containsPattern("(?s)Example.*weir " + command);
    }
  }

  @Test
  void outOfStackIsExit2() throws IOException {
    var out = new ByteArrayOutputStream();
    var overflowing =
        new PrintStream(out, true, UTF_8) {
          @Override
          public void println(String line) {
            throw new StackOverflowError();
          }
        };
    var err = new PrintStream(out, true, UTF_8);
    var console = new Console(InputStream.nullInputStream(), overflowing, err, false, false, false);
    String trace = Files.writeString(folder.resolve("t.jsonl"), SYNC).toString();

    assertThat(Main.execute(new String[] {"check", trace}, console)).isEqualTo(2);
    assertThat(Main.execute(new String[] {"check", "--color", "never", trace}, console))
        .isEqualTo(2);
    assertThat(out.toString(UTF_8)).contains("out of stack");
  }
}
