package dev.weir.diff.numerics;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.TensorFiles;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.diff.testing.LibraryFiles;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Judges the output of real quantizers. A tensor's name says whether it is good or damaged. */
@Tag("slow")
class QuantizedFilesTest {
  @TempDir static Path folder;

  @BeforeAll
  static void writeFiles() throws IOException {
    var _ = LibraryFiles.write("write_quantized.py", folder);
  }

  @ParameterizedTest
  @CsvSource({
    "plain-source.gguf, plain.gguf",
    "plain.gguf, plain-source.gguf",
    "importance-source.gguf, importance.gguf",
    "Q8_0.gguf, Q4_K.gguf",
    "torch-source.pt, torch.pt",
    "scaled-source.safetensors, scaled.safetensors",
    "scaled.safetensors, scaled-source.safetensors"
  })
  void exactlyTheDamagedTensorsDiffer(String expected, String actual) throws IOException {
    List<Difference> tensors =
        comparer().compareWithoutAssessment(read(expected), read(actual)).tensors();

    assertThat(tensors).allMatch(Difference::isPaired).anyMatch(each -> each.verdict().agrees());
    assertThat(tensors)
        .filteredOn(each -> each.verdict().agrees() != each.name().startsWith("good"))
        .extracting(each -> each.name() + ": " + each.outcome().reason())
        .isEmpty();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          bad element Q4_K | 1 of 4,096 elements is further off than quantizing to Q4_K explains
          bad largest element Q4_0 | 1 of 256 elements is further off than quantizing to Q4_0
          bad zeroed block Q2_K | its quantized block is all zeros
          bad zeroed source row Q6_K | its block is all zeros on the other side
          bad scale 1.1 Q2_K | too large throughout, as with a wrong scale
          bad block scale nan Q4_0 | only one side has a NaN or an infinity
          bad step that explains anything Q8_0 | is far too large for values of at most
          """)
  void aFaultIsDescribed(String name, String sentence) throws IOException {
    Comparison result =
        comparer()
            .compare(
                read("plain-source.gguf").select(name::equals, null),
                read("plain.gguf").select(name::equals, null));

    assertThat(result.assessment().conclusion()).isEqualTo(Conclusion.FAULT);
    assertThat(result.assessment().summary()).contains(sentence);
  }

  @ParameterizedTest
  @CsvSource({
    "importance, bad unimportant outlier Q4_0, the file records an importance matrix",
    "plain, bad unrecorded importance Q4_0, the file records none"
  })
  void whatAnImportanceMatrixCanCauseIsNoFault(String file, String name, String sentence)
      throws IOException {
    Comparison result =
        comparer()
            .compare(
                read(file + "-source.gguf").select(name::equals, null),
                read(file + ".gguf").select(name::equals, null));

    assertThat(result.assessment().conclusion()).isEqualTo(Conclusion.UNSURE);
    assertThat(result.tensors().getFirst().outcome().reason()).contains(sentence);
  }

  @Test
  void aQuantizedModelMayNotLackTheScalesOfActivations() throws IOException {
    Comparison result =
        comparer().compare(read("scaled.safetensors"), read("scaled-dynamic.safetensors"));

    assertThat(result.tensors())
        .filteredOn(each -> !each.verdict().agrees())
        .extracting(Difference::name)
        .containsExactlyInAnyOrder("good tensor.input_scale", "bad tensor.input_scale");
  }

  @Test
  void scalesAreAppliedOnlyAgainstAModelThatLacksThem() throws IOException {
    TensorSet scaled = read("scaled.safetensors").select(name -> name.startsWith("good"), null);
    TensorSet source =
        read("scaled-source.safetensors").select(name -> name.startsWith("good"), null);

    Comparison withSource = comparer().compare(source, scaled);
    assertThat(withSource.verdict()).isEqualTo(Verdict.CLOSE);
    assertThat(withSource.assessment().conclusion()).isEqualTo(Conclusion.ROUND_OFF);
    assertThat(withSource.notes())
        .anyMatch(note -> note.startsWith("quantizing to MXFP4 explains the differences in 1 "));
    assertThat(comparer().compare(scaled, scaled).tensors())
        .extracting(Difference::name)
        .contains("good block.weight_scale_inv", "good.experts.down_proj_blocks");
    assertThat(TensorFiles.read(folder.resolve("scaled.safetensors")).get("good channel.weight"))
        .hasToString("int8 [192, 300]");
  }

  @Test
  void aPackingThatIsNotDecodedGetsANote() throws IOException {
    Comparison result =
        comparer().compare(read("gptq-source.safetensors"), read("gptq.safetensors"));

    assertThat(result.verdict()).isEqualTo(Verdict.DIFFERENT);
    assertThat(result.notes()).anyMatch(note -> note.contains("GPTQ, AWQ or bitsandbytes"));
  }

  private static TensorSet read(String file) throws IOException {
    return TensorSetReader.read(folder.resolve(file));
  }

  private static RunComparer comparer() {
    return new RunComparer(CompareOptions.STANDARD, 2, new ReadProgress());
  }
}
