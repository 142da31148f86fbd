package dev.weir.diff.format.gguf;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.LibraryFiles;
import dev.weir.diff.testing.SampleFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Files that the gguf package, libggml and llama.cpp's tools wrote. */
@Tag("slow")
class GgufLibraryTest {
  @TempDir static Path folder;

  @BeforeAll
  static void write() throws IOException {
    LibraryFiles.write("write_gguf.py", folder);
  }

  @Test
  void everyValueIsTheLibrarysOwn() throws IOException {
    assertThat(LibraryFiles.assertReadAsRecorded(folder)).isEqualTo(10);
  }

  @Test
  void keysAreItemsAndAVocabularyIsGivenByItsChecksum() throws IOException {
    Map<String, String> items = TensorSetReader.read(folder.resolve("plain-big.gguf")).items();
    assertThat(items)
        .containsEntry("general.architecture", "llama")
        .containsEntry("nested", "[[1, -2], [3]]")
        .containsEntry("words", "[\"é\", \"\"]")
        .containsEntry("epsilon", "1.0E-5")
        .containsEntry("largest", "18446744073709551615")
        .containsEntry("flag", "true");
    assertThat(items.get("tokenizer.ggml.tokens")).startsWith("250000 values with checksum ");
  }

  @ParameterizedTest
  @CsvSource({"source.gguf, CLOSE", "other.gguf, DIFFERENT"})
  void everyQuantizedTypeIsCloseToItsSourceOnly(String source, Verdict verdict) throws IOException {
    var comparison =
        SampleFiles.compare(
            CompareOptions.STANDARD, folder.resolve(source), folder.resolve("quantized.gguf"));
    assertThat(comparison.tensors())
        .hasSize(QuantizedType.values().length)
        .allSatisfy(each -> assertThat(each.verdict()).as(each.name()).isEqualTo(verdict));
  }

  @ParameterizedTest
  @CsvSource({
    "plain-little.gguf, plain-big.gguf",
    "mix.gguf, merged.gguf",
    "mix.gguf, split",
    "mix.gguf, split/mix-00001-of-00004.gguf",
    "model.gguf, sharded/model-00002-of-00002.gguf"
  })
  void twoSavesOfOneModelAreIdentical(String one, String other) throws IOException {
    Path expected = folder.resolve(one);
    Path actual = folder.resolve(other);
    var comparison = SampleFiles.compare(CompareOptions.STANDARD, expected, actual);
    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.unread()).isEmpty();
    assertThat(TensorSetReader.read(actual).items())
        .isEqualTo(TensorSetReader.read(expected).items());
  }
}
