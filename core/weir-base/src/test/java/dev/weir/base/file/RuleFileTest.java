package dev.weir.base.file;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RuleFileTest {
  private static final String RULE = "name=é😀\n";

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"UTF-8", "UTF-16LE", "UTF-16BE"})
  void aByteOrderMarkChoosesTheEncoding(Charset charset) throws IOException {
    assertThat(read(("\uFEFF" + RULE).getBytes(charset))).isEqualTo(RULE);
  }

  @Test
  void withNoMarkItIsUtf8() throws IOException {
    assertThat(read(RULE.getBytes(UTF_8))).isEqualTo(RULE);
    assertThat(read(new byte[0])).isEmpty();
  }

  @Test
  void invalidBytesAreRejectedAtTheirLine() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read("a\nb\nname=é\n".getBytes(ISO_8859_1)))
        .withMessageEndingWith("rules: line 3: is not UTF-8; save the file as UTF-8");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(new byte[] {(byte) 0xFF, (byte) 0xFE, 'a'}))
        .withMessageContaining("line 1: is not UTF-16LE");
  }

  @Test
  void aFileAtTheLimitIsReadAndALargerOneIsRejected() throws IOException {
    assertThat(read(new byte[16 << 20]).length()).isEqualTo(16 << 20);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> read(new byte[(16 << 20) + 1]))
        .withMessageEndingWith("the limit of 16 MiB");
  }

  @Test
  void aDirectoryIsRejected() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RuleFile.read(folder))
        .withMessage(folder + ": is a directory, not a file of rules");
  }

  @Test
  void linesAreCountedWithAnyEndingAndLoseTheirByteOrderMarks() {
    var seen = new ArrayList<String>();
    RuleFile.forEachLine(
        "a\r\n\n\uFEFFb\rc", "rules", (line, location) -> seen.add(location + "=" + line));

    assertThat(seen)
        .containsExactly("rules: line 1=a", "rules: line 2=", "rules: line 3=b", "rules: line 4=c");
  }

  @Test
  void aParsersErrorGetsItsLocation() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> RuleFile.forEachLine("1\nx", "rules", (line, _) -> requireDigits(line)))
        .withMessage("rules: line 2: x is not a number");
  }

  private static void requireDigits(String line) {
    if (!line.matches("[0-9]+")) {
      throw new IllegalArgumentException(line + " is not a number");
    }
  }

  private String read(byte[] contents) throws IOException {
    return RuleFile.read(Files.write(folder.resolve("rules"), contents));
  }
}
