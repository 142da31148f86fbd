package dev.weir.diff.checkpoint;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.Rename;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorOrigin;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;

/** The tensors of a file, in memory. */
final class SampleModel {
  static final CompareOptions STANDARD = CompareOptions.STANDARD;
  static final CompareOptions COMMON =
      new CompareOptions(STANDARD.tolerance(), null, List.of(), NameFilter.ALL, null, true);

  final Map<String, String> items = new HashMap<>();
  final Map<String, String> modules = new HashMap<>();
  final Set<String> reused = new HashSet<>();
  final Set<String> constants = new HashSet<>();

  private final String file;
  private final Map<String, StoredTensor> tensors = new LinkedHashMap<>();

  SampleModel(String file) {
    this.file = file;
  }

  /** A Llama as it starts, with 4 heads of 4 rows, 2 heads of keys, and a tied output layer. */
  static SampleModel llama(int layers) {
    var model = new SampleModel("llama.pt").put("model.embed_tokens.weight", random(1, 20, 16));
    for (int i = 0; i < layers; i++) {
      String layer = "model.layers." + i + ".";
      model
          .put(layer + "self_attn.q_proj.weight", random(10 * i + 2, 16, 16))
          .put(layer + "self_attn.k_proj.weight", random(10 * i + 3, 8, 16))
          .put(layer + "self_attn.v_proj.weight", random(10 * i + 4, 8, 16))
          .put(layer + "self_attn.o_proj.weight", random(10 * i + 5, 16, 16))
          .put(layer + "mlp.gate_proj.weight", random(10 * i + 6, 24, 16))
          .put(layer + "mlp.up_proj.weight", random(10 * i + 7, 24, 16))
          .put(layer + "mlp.down_proj.weight", random(10 * i + 8, 16, 24))
          .put(layer + "input_layernorm.weight", constant(1, 16))
          .put(layer + "post_attention_layernorm.weight", constant(1, 16));
    }
    return model
        .put("model.norm.weight", constant(1, 16))
        .put("lm_head.weight", model.get("model.embed_tokens.weight"));
  }

  static StoredTensor random(long seed, long... shape) {
    var random = new Random(seed * 7919);
    return map(constant(0, shape), _ -> random.nextGaussian());
  }

  static StoredTensor constant(float value, long... shape) {
    List<Long> sizes = Arrays.stream(shape).boxed().toList();
    float[] values = new float[(int) Shapes.length(sizes)];
    Arrays.fill(values, value);
    return StoredTensor.inMemory(DataType.FLOAT32, sizes, MemorySegment.ofArray(values));
  }

  static StoredTensor map(StoredTensor tensor, DoubleUnaryOperator function) {
    double[] old = tensor.toDoubleArray();
    float[] values = new float[old.length];
    for (int i = 0; i < old.length; i++) {
      values[i] = (float) function.applyAsDouble(old[i]);
    }
    return StoredTensor.inMemory(DataType.FLOAT32, tensor.shape(), MemorySegment.ofArray(values));
  }

  static StoredTensor negated(StoredTensor tensor) {
    return map(tensor, value -> -value);
  }

  /** The name and verdict of each tensor that does not agree. */
  static List<String> faults(Comparison comparison) {
    return comparison.tensors().stream()
        .filter(each -> !each.verdict().agrees())
        .map(each -> each.name() + " " + each.verdict())
        .toList();
  }

  /** The options that a comparison's notes print. */
  static CompareOptions printedRenames(Comparison comparison) {
    CompareOptions options = STANDARD;
    var rule = Pattern.compile("--rename '([^']*)=([^'=]*)'");
    for (var found = rule.matcher(String.join("\n", comparison.notes())); found.find(); ) {
      options = options.with(Rename.of(found.group(1), found.group(2)));
    }
    return options;
  }

  /** The options for pairs of a pattern and its replacement. */
  static CompareOptions renames(String... rewrites) {
    CompareOptions options = STANDARD;
    for (int i = 0; i < rewrites.length; i += 2) {
      options = options.with(Rename.of(rewrites[i], rewrites[i + 1]));
    }
    return options;
  }

  StoredTensor get(String name) {
    return tensors.get(name);
  }

  SampleModel put(String name, StoredTensor tensor) {
    tensors.put(name, tensor);
    return this;
  }

  SampleModel without(String pattern) {
    tensors.keySet().removeIf(name -> name.matches(pattern));
    return this;
  }

  SampleModel change(String pattern, UnaryOperator<StoredTensor> change) {
    tensors.replaceAll((name, tensor) -> name.matches(pattern) ? change.apply(tensor) : tensor);
    return this;
  }

  /** Exchanges the values of the names that differ only in these parts. */
  SampleModel swap(String one, String other) {
    for (String name : List.copyOf(tensors.keySet())) {
      if (name.contains(one)) {
        tensors.put(name, tensors.put(name.replace(one, other), tensors.get(name)));
      }
    }
    return this;
  }

  /** A copy that shares no storage, with its names rewritten by pairs of pattern and text. */
  SampleModel savedAs(String otherFile, String... rewrites) {
    var copy = new SampleModel(otherFile);
    tensors.forEach(
        (name, tensor) -> {
          String renamed = name;
          for (int i = 0; i < rewrites.length; i += 2) {
            renamed = renamed.replaceAll(rewrites[i], rewrites[i + 1]);
          }
          copy.put(renamed, map(tensor, value -> value));
        });
    return copy;
  }

  SampleModel with(SampleModel more) {
    tensors.putAll(more.tensors);
    return this;
  }

  Comparison compare(SampleModel actual) throws IOException {
    return compare(actual, STANDARD);
  }

  Comparison compare(SampleModel actual, CompareOptions options) throws IOException {
    return new RunComparer(options, 1, new ReadProgress()).compare(build(), actual.build());
  }

  private ModelFormat format() {
    return switch (file.substring(file.lastIndexOf('.') + 1)) {
      case "onnx" -> ModelFormat.ONNX;
      case "gguf" -> ModelFormat.GGUF;
      case "safetensors" -> ModelFormat.SAFETENSORS;
      case "pt2" -> ModelFormat.EXPORTED_PROGRAM;
      default -> ModelFormat.OTHER;
    };
  }

  private TensorSet build() {
    var set = new TensorSet.Builder(Path.of(file));
    items.forEach(set::putItem);
    tensors.forEach(
        (name, tensor) ->
            set.add(
                new TensorEntry(
                    name,
                    new TensorEntry.RunPosition(null, null, set.size()),
                    new TensorEntry.Elements(
                        tensor,
                        null,
                        constants.contains(name) ? TensorUse.CONSTANT : TensorUse.VALUE),
                    Provenance.NONE),
                new TensorOrigin(
                    Path.of(file),
                    format(),
                    TensorUse.VALUE,
                    modules.get(name),
                    Set.copyOf(modules.values()),
                    reused.contains(name))));
    return set.build();
  }
}
