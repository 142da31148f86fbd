package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.SampleModel.COMMON;
import static dev.weir.diff.checkpoint.SampleModel.constant;
import static dev.weir.diff.checkpoint.SampleModel.faults;
import static dev.weir.diff.checkpoint.SampleModel.llama;
import static dev.weir.diff.checkpoint.SampleModel.random;
import static dev.weir.diff.checkpoint.SampleModel.renames;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Inference;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NamingSchemesTest {
  private static final String[] GGUF_NAMES =
      """
      model.layers blk model.embed_tokens token_embd model.norm output_norm lm_head output
      self_attn.o_proj attn_output self_attn.(.)_proj attn_$1 mlp.(\\w+)_proj ffn_$1
      input_layernorm attn_norm post_attention_layernorm ffn_norm
      """
          .split("\\s+");

  private static final String[] KERAS_NAMES =
      """
      ^0. layers/conv2d/ ^2. layers/dense/ ^4. layers/dense_1/ ^6. layers/dense_2/
      weight vars/0 bias vars/1
      """
          .split("\\s+");

  /** Interleaves the two halves of each head. */
  private static StoredTensor permuted(StoredTensor tensor, int headSize) {
    return tensor.rows(
        IntStream.range(0, tensor.shape().getFirst().intValue())
            .map(row -> row - row % headSize + row % 2 * headSize / 2 + row % headSize / 2)
            .toArray());
  }

  private static SampleModel gguf(SampleModel source) {
    SampleModel model =
        source
            .change(".*[qk]_proj.*", each -> permuted(each, 4))
            .savedAs("model.gguf", GGUF_NAMES)
            .without("output.weight");
    model.items.put("llama.attention.head_count", "4");
    return model;
  }

  private static SampleModel network() {
    return new SampleModel("net.pt")
        .put("0.weight", random(1, 4, 2, 3, 3))
        .put("0.bias", constant(0, 4))
        .put("2.weight", random(2, 8, 4))
        .put("2.bias", random(3, 8))
        .put("4.weight", random(4, 8, 8))
        .put("4.bias", random(5, 8))
        .put("6.weight", random(6, 8, 8))
        .put("6.bias", constant(0, 8));
  }

  private static SampleModel keras() {
    return network()
        .change("0.weight", each -> each.permuted(List.of(2, 3, 1, 0)))
        .change("[246].weight", StoredTensor::transposed)
        .savedAs("net.weights.h5", KERAS_NAMES);
  }

  private static SampleModel onnx() {
    return network()
        .change("[246].weight", StoredTensor::transposed)
        .savedAs("net.onnx", "^([246]).weight", "onnx::MatMul_1$1");
  }

  @Test
  void aLlamaPairsWithItsGgufEitherWayAndByRenames() throws IOException {
    Comparison comparison = llama(3).compare(gguf(llama(3)));
    Comparison renamed = gguf(llama(3)).compare(llama(3), renames(GGUF_NAMES));

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.notes())
        .anyMatch(note -> note.contains("permuted"))
        .noneMatch(note -> note.contains("--rename"));
    assertThat(renamed.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(renamed.tensors())
        .hasSize(29)
        .noneMatch(each -> each.inferences().contains(Inference.RENAMED));
    assertThat(gguf(llama(3)).compare(llama(3)).verdict()).isEqualTo(Verdict.IDENTICAL);
  }

  @Test
  void theRowsMayBeUnpermutedOrTheHeadsUnstated() throws IOException {
    SampleModel unstated = gguf(llama(2));
    unstated.items.clear();

    assertThat(faults(llama(2).compare(unstated))).isEmpty();
    assertThat(faults(llama(2).compare(llama(2).savedAs("qwen.gguf", GGUF_NAMES)))).isEmpty();
  }

  @Test
  void keysThatArePermutedForTheWrongNumberOfHeadsDiffer() throws IOException {
    SampleModel actual = gguf(llama(1));
    actual.put(
        "blk.0.attn_k.weight", permuted(llama(1).get("model.layers.0.self_attn.k_proj.weight"), 8));

    assertThat(faults(llama(1).compare(actual)))
        .containsExactly("model.layers.0.self_attn.k_proj.weight different");
  }

  @ParameterizedTest
  @CsvSource({
    "blk.1.ffn_up, model.layers.1.mlp.up_proj",
    "blk.0.attn_q, model.layers.0.self_attn.q_proj",
    "blk.1.ffn_norm, model.layers.1.post_attention_layernorm",
    "output_norm, model.norm"
  })
  void theOneTensorThatDiffersOrIsMissingIsNamed(String stored, String source) throws IOException {
    SampleModel changed = gguf(llama(2)).change(stored + ".*", SampleModel::negated);

    assertThat(faults(llama(2).compare(changed))).containsExactly(source + ".weight different");
    assertThat(faults(llama(2).compare(changed.without(stored + ".*"))))
        .containsExactly(source + ".weight missing");
  }

  @ParameterizedTest
  @CsvSource({
    "blk.0., blk.1., 14",
    "ffn_gate, ffn_up, 4",
    "0.ffn_gate, 0.ffn_up, 2",
    "attn_k, attn_v, 4",
    "attn_q, attn_k, 4",
    "attn_q, attn_output, 4"
  })
  void exchangedTensorsDiffer(String one, String other, int count) throws IOException {
    assertThat(faults(llama(2).compare(gguf(llama(2)).swap(one, other), COMMON)))
        .hasSize(count)
        .allMatch(each -> each.endsWith("different"));
  }

  @Test
  void metasNumbersGiveTheRolesOfAFeedForwardLayer() throws IOException {
    String names =
        """
        model.layers layers self_attn.(.)_proj attention.w$1
        mlp.gate_proj feed_forward.w1 mlp.down_proj feed_forward.w2 mlp.up_proj feed_forward.w3
        """;
    SampleModel meta = llama(2).savedAs("consolidated.pth", names.split("\\s+"));

    assertThat(faults(llama(2).compare(meta))).isEmpty();
    assertThat(faults(llama(2).compare(meta.swap("w1", "w3"))))
        .hasSize(4)
        .allMatch(each -> each.endsWith("different"));
  }

  @Test
  void aTensorInTheWrongRoleDiffersEvenIfItsOwnIsAbsent() throws IOException {
    SampleModel actual = gguf(llama(1)).swap("ffn_gate", "ffn_up").without(".*ffn_gate.*");

    assertThat(faults(llama(1).compare(actual, COMMON)))
        .containsExactly("model.layers.0.mlp.up_proj.weight different");
  }

  @Test
  void aSquareMatrixIsTransposedOnlyByAConvention() throws IOException {
    SampleModel actual = gguf(llama(2)).change(".*attn_output.*", StoredTensor::transposed);

    assertThat(faults(llama(2).compare(actual))).hasSize(2);
    assertThat(faults(network().compare(keras().change(".*_1/vars/0", StoredTensor::transposed))))
        .containsExactly("4.weight different");
    assertThat(faults(network().compare(onnx().change(".*_14", StoredTensor::transposed))))
        .containsExactly("4.weight different");
  }

  @Test
  void squareKernelsThatWereNotTransposedDiffer() throws IOException {
    SampleModel port = network().change("[46].weight", StoredTensor::transposed);

    assertThat(faults(port.compare(keras())))
        .containsExactly("4.weight different", "6.weight different");
    port.change("2.weight", StoredTensor::transposed);
    assertThat(faults(port.compare(keras()))).isEmpty();
  }

  @Test
  void aMatrixThatOnlyOneLayerTransposesDiffers() throws IOException {
    SampleModel actual = gguf(llama(3)).change("blk.1.ffn_up.*", StoredTensor::transposed);

    assertThat(faults(llama(3).compare(actual)))
        .containsExactly("model.layers.1.mlp.up_proj.weight different");
  }

  @Test
  void anUnrelatedConstantDoesNotStandInForAMissingOne() throws IOException {
    SampleModel actual =
        gguf(llama(3)).without("blk.1.ffn_norm.*").put("blk.1.scaler.weight", constant(1, 16));

    assertThat(faults(llama(3).compare(actual)))
        .containsExactlyInAnyOrder(
            "model.layers.1.post_attention_layernorm.weight missing", "blk.1.scaler.weight extra");
  }

  @Test
  void aBatchNormsCounterIsOptionalOnlyOutsidePyTorch() throws IOException {
    SampleModel source =
        network().put("7.running_var", random(7, 8)).put("7.num_batches_tracked", constant(3));
    SampleModel port = keras().put("layers/batch_normalization/vars/3", random(7, 8));

    assertThat(faults(source.compare(port))).isEmpty();
    assertThat(faults(source.compare(source.savedAs("m.onnx").without("7.num.*")))).isEmpty();
    assertThat(faults(source.compare(source.savedAs("m.safetensors").without("7.num.*"))))
        .containsExactly("7.num_batches_tracked missing");
  }

  @Test
  void aProgramsConstantIsOptionalExceptInAnotherProgram() throws IOException {
    SampleModel program = network().savedAs("a.pt2").put("scale", constant(2));
    SampleModel export = network().savedAs("b.onnx").put("val_1", constant(7));
    program.constants.add("scale");
    export.constants.add("val_1");

    assertThat(faults(program.compare(network()))).isEmpty();
    assertThat(faults(program.compare(export))).isEmpty();
    assertThat(faults(program.compare(network().savedAs("b.pt2"))))
        .containsExactly("scale missing");
  }

  @Test
  void kerasLayersPairInTheirOrder() throws IOException {
    Comparison comparison = network().compare(keras());

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(faults(keras().compare(network()))).isEmpty();
    assertThat(faults(keras().compare(network(), renames(KERAS_NAMES)))).isEmpty();
    assertThat(faults(network().compare(keras().swap("dense_1", "dense_2")))).hasSize(4);
    assertThat(faults(network().compare(keras().swap("dense/vars/1", "dense_1/vars/1"))))
        .containsExactly("2.bias different", "4.bias different");
    assertThat(faults(network().compare(keras().change(".*2/vars/0", SampleModel::negated))))
        .containsExactly("6.weight different");
  }

  @Test
  void wordsThatBothSchemesShareShowAnExchange() throws IOException {
    SampleModel source =
        new SampleModel("a.pt").put("left.w", random(1, 8, 8)).put("right.w", random(2, 8, 8));
    SampleModel port = source.savedAs("b.npz", "(.*)\\.w", "tower_$1/matrix");

    assertThat(faults(source.compare(port))).isEmpty();
    assertThat(source.compare(port.swap("left", "right")).notes())
        .anyMatch(note -> note.contains("`tower_right/matrix` has the values of `left.w`"));
    assertThat(faults(source.compare(port))).hasSize(2);
  }

  @Test
  void madeUpNamesPairByValuesUnlessTheGraphGivesTheirModules() throws IOException {
    SampleModel exchanged = onnx().swap("MatMul_14", "MatMul_16");

    assertThat(faults(network().compare(onnx()))).isEmpty();
    assertThat(faults(network().compare(onnx().change(".*_14", SampleModel::negated), COMMON)))
        .containsExactly("4.weight different");
    assertThat(network().compare(exchanged).notes())
        .anyMatch(note -> note.contains("values alone"));
    List.of("2", "4", "6").forEach(each -> exchanged.modules.put("onnx::MatMul_1" + each, each));
    assertThat(faults(network().compare(exchanged)))
        .containsExactly("4.weight different", "6.weight different");
    assertThat(network().without("6.weight").compare(exchanged).notes())
        .anyMatch(note -> note.contains("`onnx::MatMul_16` is in `6`"));
  }

  @Test
  void anExportMayAddAxesOfSizeOneAndATransposedCopy() throws IOException {
    SampleModel actual =
        onnx()
            .change("0.bias", each -> each.withUnitAxes(List.of(4L, 1L, 1L)))
            .put("2.weight", network().get("2.weight"));

    Comparison comparison = network().compare(actual);

    assertThat(comparison.verdict()).isEqualTo(Verdict.IDENTICAL);
    assertThat(comparison.notes()).anyMatch(note -> note.contains("axes of size 1: `0.bias`"));
  }

  @Test
  void moreTensorsOfOneShapeThanAreMeasuredStillPair() throws IOException {
    var source = new SampleModel("a.pt");
    for (int i = 0; i < ContentMatcher.WINDOW + 100; i++) {
      source.put("experts." + i + ".w", random(i, 8));
    }

    assertThat(faults(source.compare(source.savedAs("b.onnx", "experts.(\\d+).w", "val_$1"))))
        .isEmpty();
  }

  @Test
  void twoExportsMayNumberTheirMadeUpNamesDifferently() throws IOException {
    SampleModel one = onnx();
    SampleModel other = onnx().swap("MatMul_14", "MatMul_16");
    one.modules.putAll(Map.of("onnx::MatMul_14", "4", "onnx::MatMul_16", "6"));
    other.modules.putAll(Map.of("onnx::MatMul_14", "6", "onnx::MatMul_16", "4"));

    assertThat(faults(one.compare(other))).isEmpty();
  }

  @Test
  void aSchemeMayShareOnlyTheNamesOfItsBiases() throws IOException {
    SampleModel port =
        network()
            .without("0.*")
            .change(".*weight", StoredTensor::transposed)
            .savedAs("port.npz", "^", "params/", "\\.weight", "/kernel");

    assertThat(faults(network().without("0.*").compare(port))).isEmpty();
  }
}
