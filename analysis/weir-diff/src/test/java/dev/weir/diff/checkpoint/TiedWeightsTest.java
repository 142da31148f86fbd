package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.SampleModel.STANDARD;
import static dev.weir.diff.checkpoint.SampleModel.constant;
import static dev.weir.diff.checkpoint.SampleModel.faults;
import static dev.weir.diff.checkpoint.SampleModel.llama;
import static dev.weir.diff.checkpoint.SampleModel.map;
import static dev.weir.diff.checkpoint.SampleModel.random;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TiedWeightsTest {
  private static SampleModel export() {
    return llama(2).savedAs("model.safetensors").without("lm_head.*");
  }

  @Test
  void aTieThatOneSideStoresOnceIsANote() throws IOException {
    // The copy shares no storage, as in a distributed checkpoint.
    for (SampleModel both : List.of(llama(2), llama(2).savedAs("checkpoint"))) {
      for (Comparison comparison : List.of(both.compare(export()), export().compare(both))) {
        assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
        assertThat(comparison.assessment().conclusion()).isEqualTo(Conclusion.IDENTICAL);
        assertThat(comparison.warnings()).isEmpty();
        assertThat(comparison.notes())
            .singleElement()
            .asString()
            .contains("tied", "`lm_head.weight` is `model.embed_tokens.weight`");
      }
    }
  }

  @Test
  void eachSideMayKeepAnotherNameOfATie() throws IOException {
    SampleModel head = llama(2).without(".*embed.*");

    assertThat(head.compare(export()).verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(faults(export().compare(head))).isEmpty();
    assertThat(faults(head.change("lm_head.*", SampleModel::negated).compare(export()))).hasSize(2);
    assertThat(
            faults(
                export()
                    .savedAs("a.onnx")
                    .compare(export().savedAs("b.onnx", "embed_tokens", "head"))))
        .isEmpty();
  }

  @Test
  void anUntiedOutputLayerIsMissingEvenIfOneElementDiffers() throws IOException {
    int[] seen = {0};
    SampleModel untied =
        llama(2).change("lm_head.*", each -> map(each, x -> seen[0]++ == 2 ? x + 1 : x));

    assertThat(faults(untied.compare(export()))).containsExactly("lm_head.weight missing");
  }

  @Test
  void aTieIsComparedIfBothSidesHaveIt() throws IOException {
    SampleModel changed = llama(2).change("lm_head.*", SampleModel::negated);

    assertThat(faults(llama(2).compare(changed))).containsExactly("lm_head.weight different");
  }

  @Test
  void equalConstantsAndCopiedLayersAreNoTiesUnlessAGraphReusesThem() throws IOException {
    var model = new SampleModel("model.pt");
    for (String layer : List.of("embed.0.", "embed.1.")) {
      model.put(layer + "weight", random(1, 4, 4)).put(layer + "bias", constant(0, 4));
    }

    assertThat(faults(model.compare(model.savedAs("m.safetensors").without("embed.1.*"))))
        .containsExactly("embed.1.weight missing", "embed.1.bias missing");
    SampleModel graph = model.savedAs("m.onnx").without("embed.1.*");
    graph.reused.add("embed.0.weight");
    assertThat(faults(model.compare(graph))).containsExactly("embed.1.bias missing");
    graph.reused.add("embed.0.bias");
    assertThat(faults(model.compare(graph))).isEmpty();
  }

  @Test
  void aCopiedLayerThatAGraphDoesNotRunIsMissing() throws IOException {
    var model = new SampleModel("model.pt");
    for (int i = 0; i < 3; i++) {
      model.put("layers." + i + ".fc.weight", random(1, 4, 4));
    }
    SampleModel export = model.savedAs("m.onnx").without("layers.[12].*");
    export.reused.add("layers.0.fc.weight");
    export.modules.putAll(Map.of("first", "layers.0.fc", "second", "layers.1.fc"));

    assertThat(faults(model.compare(export))).containsExactly("layers.2.fc.weight missing");
  }

  @Test
  void sharedStorageOrMetadataTiesAnyTensors() throws IOException {
    StoredTensor ones = constant(1, 4);
    SampleModel shared = new SampleModel("m.pt").put("a", ones).put("b", ones);
    SampleModel export = shared.savedAs("m.safetensors").without("b");

    assertThat(faults(shared.compare(export))).isEmpty();
    assertThat(faults(shared.savedAs("checkpoint").compare(export))).containsExactly("b missing");
    export.items.put("b", "a");
    assertThat(faults(shared.savedAs("checkpoint").compare(export))).isEmpty();
    assertThat(faults(shared.put("b", constant(2, 4)).compare(export)))
        .containsExactly("b missing");
  }

  @Test
  void plainNamesCanBeTiedInAModel() throws IOException {
    StoredTensor matrix = random(1, 6, 4);
    SampleModel shared = new SampleModel("m.pt").put("out", matrix).put("in", matrix);
    assertThat(faults(shared.compare(shared.savedAs("m.gguf").without("out")))).isEmpty();
    assertThat(faults(shared.compare(shared.savedAs("m.npz").without("out"))))
        .containsExactly("out missing");

    for (List<String> names :
        List.of(
            List.of("embed", "lm_head"),
            List.of("encoder.weight", "decoder.weight"),
            List.of("tok.weight", "head.weight"))) {
      SampleModel copies =
          new SampleModel("m.pt")
              .put(names.get(0), matrix)
              .put(names.get(1), matrix)
              .savedAs("checkpoint");
      assertThat(faults(copies.compare(copies.savedAs("m.safetensors").without(names.get(1)))))
          .isEmpty();
    }
  }

  @Test
  void otherViewsOfOneStorageAreNoTies() throws IOException {
    StoredTensor fused = random(1, 8, 4);
    StoredTensor first = fused.narrowed(0, 0, 4);
    SampleModel model =
        new SampleModel("m.pt")
            .put("a.weight", first)
            .put("b.weight", fused.narrowed(0, 4, 4))
            .put("c.weight", first.transposed());

    assertThat(faults(model.compare(model.savedAs("m.safetensors").without("[bc].*"))))
        .containsExactly("b.weight missing", "c.weight missing");
  }

  @Test
  void aTieToAnExcludedTensorIsNotVouchedFor() throws IOException {
    CompareOptions options =
        STANDARD.withSelection(new NameFilter(List.of(), List.of("*embed*")), null);

    assertThat(faults(llama(2).compare(export(), options)))
        .containsExactly("lm_head.weight missing");
  }

  @Test
  void anOutputLayerInAnotherTypeIsComparedWithTheEmbedding() throws IOException {
    double[] values = llama(2).get("lm_head.weight").toDoubleArray();
    var wide = (StoredTensor) Tensor.of(values, 20, 16);
    SampleModel converted = export().put("lm_head.weight", wide);

    assertThat(export().compare(converted).tensors()).hasSize(21);
    assertThat(faults(converted.compare(export()))).isEmpty();
    values[2]++;
    converted.put("lm_head.weight", (StoredTensor) Tensor.of(values, 20, 16));
    assertThat(faults(export().compare(converted))).containsExactly("lm_head.weight different");
  }
}
