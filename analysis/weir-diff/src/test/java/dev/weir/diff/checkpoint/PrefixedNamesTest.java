package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.SampleModel.COMMON;
import static dev.weir.diff.checkpoint.SampleModel.STANDARD;
import static dev.weir.diff.checkpoint.SampleModel.constant;
import static dev.weir.diff.checkpoint.SampleModel.faults;
import static dev.weir.diff.checkpoint.SampleModel.llama;
import static dev.weir.diff.checkpoint.SampleModel.map;
import static dev.weir.diff.checkpoint.SampleModel.printedRenames;
import static dev.weir.diff.checkpoint.SampleModel.random;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrefixedNamesTest {
  @ParameterizedTest
  @CsvSource({
    "^, module.",
    "^, state_dict/_orig_mod.",
    "^model\\., ''",
    "^model\\., app.net.",
    "layers\\.(\\d)\\., layers.$1._checkpoint_wrapped_module."
  })
  void namesPairAndThePrintedRenameGivesTheSamePairs(String pattern, String text)
      throws IOException {
    SampleModel actual = llama(3).savedAs("other.pt", pattern, text);

    Comparison inferred = llama(3).compare(actual);
    Comparison renamed = llama(3).compare(actual, printedRenames(inferred));

    assertThat(inferred.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(inferred.assessment().conclusion()).isEqualTo(Conclusion.IDENTICAL);
    assertThat(renamed.tensors()).hasSize(30).allMatch(each -> each.inferences().isEmpty());
    assertThat(renamed.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(actual.compare(llama(3)).verdict()).isEqualTo(Verdict.IDENTICAL);
  }

  @ParameterizedTest
  @CsvSource({"layers.0., layers.1., 14", "k_proj, v_proj, 4", "0.mlp.gate, 0.mlp.up, 2"})
  void exchangedTensorsDiffer(String one, String other, int count) throws IOException {
    for (String prefix : List.of("", "module.")) {
      SampleModel actual = llama(2).savedAs("other.pt", "^", prefix).swap(one, other);

      assertThat(faults(llama(2).compare(actual, COMMON)))
          .hasSize(count)
          .allMatch(each -> each.endsWith("different"));
    }
  }

  @Test
  void aTransposeOrAnAxisOfSizeOneIsADifference() throws IOException {
    for (String prefix : List.of("", "module.")) {
      SampleModel actual =
          llama(1)
              .savedAs("other.safetensors", "^", prefix)
              .change(".*(o|up)_proj.*", StoredTensor::transposed)
              .change(".*model.norm.*", each -> each.withUnitAxes(List.of(1L, 16L)));

      assertThat(faults(llama(1).compare(actual))).hasSize(3);
    }
  }

  @Test
  void separatorsNeedNoRule() throws IOException {
    SampleModel actual = llama(2).savedAs("other.pt", "\\.", "/").swap("0/mlp/gate", "0/mlp/up");

    Comparison comparison = llama(2).compare(actual);

    assertThat(faults(comparison)).hasSize(2);
    assertThat(comparison.notes()).noneMatch(note -> note.contains("--rename"));
  }

  @Test
  void aMissingConstantStaysMissing() throws IOException {
    SampleModel actual = llama(2).savedAs("other.pt", "^", "module.").without(".*1.input_l.*");

    assertThat(faults(llama(2).compare(actual)))
        .containsExactly("model.layers.1.input_layernorm.weight missing");
  }

  @Test
  void valuesChooseBetweenAModelAndItsAverage() throws IOException {
    SampleModel checkpoint =
        llama(2)
            .savedAs("last.pt", "^", "ema/")
            .change(".*proj.*", each -> map(each, x -> 1.01 * x))
            .with(llama(2).savedAs("", "^", "state_dict/"))
            .put("optimizer/state/0/exp_avg", constant(0, 16));

    assertThat(checkpoint.compare(llama(2), COMMON).verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(checkpoint.compare(llama(2)).assessment().advice()).contains("--common");
  }

  @Test
  void aModelThatIsExchangedWithItsAverageDiffers() throws IOException {
    SampleModel average = llama(2).change(".*proj.*", each -> map(each, x -> 1.01 * x));
    SampleModel expected =
        llama(2).savedAs("a.pt", "^", "main/").with(average.savedAs("", "^", "ema/"));
    SampleModel actual =
        llama(2).savedAs("b.pt", "^", "net/").with(average.savedAs("", "^", "net_ema/"));

    assertThat(faults(expected.compare(actual))).isEmpty();
    assertThat(faults(expected.compare(actual.swap("net/", "net_ema/")))).hasSize(28);
  }

  @Test
  void anExcludedAverageDoesNotHideThatTheModelIsMissing() throws IOException {
    SampleModel actual = llama(1).savedAs("b.pt", "^model.layers", "ema.model.layers");
    var excluded = new NameFilter(List.of(), List.of("ema.*"));

    assertThat(faults(llama(1).compare(actual, STANDARD.withSelection(excluded, null)))).hasSize(9);
  }

  @Test
  void oneMomentPairsTheRestOfItsParametersState() throws IOException {
    SampleModel expected = llama(1);
    for (String name : List.of("a", "bb")) {
      expected
          .put("optim.state." + name + ".exp_avg", random(name.length(), 8))
          .put("optim.state." + name + ".exp_avg_sq", random(9 + name.length(), 8))
          .put("optim.state." + name + ".step", constant(3));
    }
    SampleModel actual =
        expected
            .savedAs(
                "b.pt",
                "optim.state.a.",
                "optimizer/state/0/",
                "optim.state.bb.",
                "optimizer/state/1/")
            .change(".*1/(exp_avg|step)", SampleModel::negated);

    assertThat(faults(expected.compare(actual, COMMON)))
        .containsExactly("optim.state.bb.exp_avg different", "optim.state.bb.step different");
    assertThat(expected.compare(llama(1).without(".*up_proj.*"), COMMON).notes())
        .anyMatch(note -> note.endsWith("not compared: `model.layers.0.mlp.up_proj.weight`"));
  }

  @Test
  void aFilterSelectsAPairByEitherName() throws IOException {
    SampleModel actual =
        llama(2).savedAs("other.pt", "^", "module.").change(".*1.mlp.*", SampleModel::negated);
    var only = new NameFilter(List.of("model.layers.0.*"), List.of());
    var excluded = new NameFilter(List.of(), List.of("module.model.layers.1.mlp.*"));

    assertThat(llama(2).compare(actual, STANDARD.withSelection(only, null)).tensors())
        .hasSize(9)
        .allMatch(each -> each.verdict() == Verdict.IDENTICAL);
    assertThat(faults(llama(2).compare(actual, STANDARD.withSelection(excluded, null)))).isEmpty();
  }

  @Test
  void oneOddNameIsADifferenceWithARenameToTry() throws IOException {
    SampleModel actual = llama(2).savedAs("other.pt", "1.mlp.up_proj", "1.mlp.upper");

    Comparison comparison = llama(2).compare(actual);

    assertThat(faults(comparison)).hasSize(2);
    assertThat(faults(llama(2).compare(actual, printedRenames(comparison)))).isEmpty();
    assertThat(llama(2).compare(actual, COMMON).tensors()).hasSize(21);
  }

  @Test
  void unrelatedTensorsAreNotPaired() throws IOException {
    SampleModel one =
        new SampleModel("a.pt").put("a.weight", random(1, 8)).put("a.bias", constant(0, 8));
    SampleModel other =
        new SampleModel("b.pt").put("b.weight", random(2, 8)).put("b.bias", constant(0, 8));

    assertThatThrownBy(() -> one.compare(other)).hasMessageContaining("no tensor has a partner");
    assertThat(one.with(llama(1)).compare(other.with(llama(1)), COMMON).tensors()).hasSize(12);
  }

  @Test
  void anotherStepIsNoNamingScheme() {
    SampleModel first = llama(1).without("(?!.*layers).*").savedAs("a", "^", "step1/");

    assertThatThrownBy(() -> first.compare(first.savedAs("b", "step1", "step2")))
        .hasMessageContaining("--rename '^step2/=step1/'");
  }

  @Test
  void otherLayerNumbersNeedTheRenameThatIsPrinted() {
    SampleModel layer = llama(1).without("(?!.*layers).*");

    assertThatThrownBy(() -> layer.compare(layer.savedAs("b.pt", "\\.0\\.", ".1.")))
        .hasMessageContaining("--rename '^model\\.layers\\.1\\.=model.layers.0.'");
  }
}
