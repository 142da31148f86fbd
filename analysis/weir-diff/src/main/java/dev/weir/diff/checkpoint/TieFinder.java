package dev.weir.diff.checkpoint;

import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.set.TensorOrigin;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Finds the unpaired tensors of one side that are a second name for a paired one. Equal bytes alone
 * do not prove that: biases start as zeros, and some models start with copies of one layer.
 */
final class TieFinder {
  private static final Pattern TOKEN_MATRIX =
      Pattern.compile("(?i)(?<![a-z])(tok|word)?emb|lm_head|(^|[./])(wte|shared)[./]");

  /** Names that are too common to tell a token matrix by, unless its copy is known. */
  private static final Pattern OUTPUT_LAYER =
      Pattern.compile("(^|[./])(head|decoder|output)\\.weight$");

  /** BERT and its relatives give the bias of the output layer a second name. */
  private static final Pattern OUTPUT_BIAS =
      Pattern.compile("(predictions|lm_head)\\.(decoder\\.)?bias$");

  /** How many tensors with the same sample are read in full, for each unpaired one. */
  private static final int MAX_TRIED = 4;

  private final WeightSets weights;
  private final List<Weight> side;
  private final Map<String, String> otherItems;
  private final Map<Path, Set<List<String>>> layersByGraph = new HashMap<>();

  /**
   * Prepares to search one side.
   *
   * @param otherItems the plain values of the other side
   */
  TieFinder(WeightSets weights, List<Weight> side, Map<String, String> otherItems) {
    this.weights = weights;
    this.side = side;
    this.otherItems = otherItems;
  }

  /** For each such tensor, the paired one that it is tied to. */
  Map<Weight, Weight> find() throws IOException {
    List<Weight> free = WeightSets.candidates(side);
    Set<List<Long>> sizes = free.stream().map(Weight::sizes).collect(Collectors.toSet());
    List<Weight> paired =
        side.stream()
            .filter(each -> !each.isFree() && each.entry.isReadable())
            .filter(each -> sizes.contains(each.sizes()))
            .toList();
    Set<List<Long>> shared = paired.stream().map(Weight::sizes).collect(Collectors.toSet());
    List<Weight> unpaired = free.stream().filter(each -> shared.contains(each.sizes())).toList();
    weights.sample(Stream.concat(paired.stream(), unpaired.stream()));

    var byView = new HashMap<Object, Weight>();
    var bySample = new HashMap<List<Object>, List<Weight>>();
    for (Weight weight : paired) {
      byView.putIfAbsent(weight.values().viewKey(), weight);
      bySample.computeIfAbsent(keyOf(weight), _ -> new ArrayList<>()).add(weight);
    }
    var ties = new LinkedHashMap<Weight, Weight>();
    for (Weight weight : unpaired) {
      Weight alias = byView.get(weight.values().viewKey());
      Weight original = alias != null && mayBeStoredOnce(weight, alias) ? alias : null;
      List<Weight> copies =
          bySample.getOrDefault(keyOf(weight), List.of()).stream()
              .limit(ContentMatcher.WINDOW)
              .filter(each -> each.isInFileOf(weight) && mayBeTied(weight, each))
              .limit(MAX_TRIED)
              .toList();
      for (int i = 0; original == null && i < copies.size(); i++) {
        original = isCopy(weight, copies.get(i)) ? copies.get(i) : null;
      }
      if (original != null) {
        ties.put(weight, original);
      }
    }
    return ties;
  }

  /** Equal for a tensor and its transpose. */
  private static List<Object> keyOf(Weight weight) {
    double[] sorted = Arrays.stream(weight.sample().values).sorted().toArray();
    return List.of(weight.sizes(), Arrays.hashCode(sorted));
  }

  /** An operator's output may share its input's storage too, and yet must not be missing. */
  private static boolean mayBeStoredOnce(Weight alias, Weight original) {
    ModelFormat other = original.partner().format();
    return alias.isParameter()
        || original.partner().isParameter()
        || other == ModelFormat.SAFETENSORS;
  }

  private boolean mayBeTied(Weight copy, Weight original) {
    String name = copy.name.text();
    // ONNX's exporters store equal initializers once, and a transpose for each use that needs one.
    if ((isReused(original.partner()) && !lacksLayer(original.partner(), copy))
        || copy.isAnonymous()
        || isDeclared(copy, original.partner())) {
      return true;
    }
    if (OUTPUT_BIAS.matcher(name).find()) {
      return OUTPUT_BIAS.matcher(original.name.text()).find();
    }
    return copy.sizes().size() == 2
        && mayBeStoredOnce(copy, original)
        && copy.sample().isDistinctive()
        && !copy.name.template().equals(original.name.template())
        && Stream.of(copy, original)
            .anyMatch(
                each -> namesTokenMatrix(each) || OUTPUT_LAYER.matcher(each.name.text()).find());
  }

  /** An initializer that stands for several tensors has an operator for each. */
  private static boolean isReused(Weight exported) {
    return exported.origin != null && exported.origin.reused();
  }

  /** Whether an export's graph names its layers, but not the one that holds a matrix. */
  private boolean lacksLayer(Weight exported, Weight copy) {
    TensorOrigin origin = exported.origin;
    if (origin == null || copy.sizes().size() < 2 || copy.name.layer() < 0) {
      return false;
    }
    Set<List<String>> layers =
        layersByGraph.computeIfAbsent(
            origin.file(),
            _ ->
                origin.graphModules().stream()
                    .map(module -> WeightName.of(module).layerPath())
                    .collect(Collectors.toSet()));
    return !exported.name.layerPath().isEmpty()
        && layers.contains(exported.name.layerPath())
        && !layers.contains(copy.name.layerPath());
  }

  /** Whether a pair is a tie that each side stores once, under another of its names. */
  static boolean isTieUnderTwoNames(Weight one, Weight other) {
    // ONNX's exporters keep either name.
    boolean exports =
        one.isOnnx() && other.isOnnx() && namesTokenMatrix(one) != namesTokenMatrix(other);
    return exports || isTiedTo(one, other) || isTiedTo(other, one);
  }

  private static boolean isTiedTo(Weight copy, Weight original) {
    boolean shared = original.name.text().endsWith("shared.weight");
    return copy.roles.contains(WeightRole.HEAD)
        ? shared || original.roles.contains(WeightRole.EMBEDDING)
        : shared && copy.roles.contains(WeightRole.EMBEDDING);
  }

  static boolean namesTokenMatrix(Weight weight) {
    return TOKEN_MATRIX.matcher(weight.name.text()).find();
  }

  /** safetensors' {@code save_model} maps each name that it drops to the one that it keeps. */
  private boolean isDeclared(Weight copy, Weight kept) {
    String keptName = kept.entry.name();
    int stem = keptName.lastIndexOf('/') + 1;
    List<String> segments = copy.name.segments();
    for (int count = 1; count <= segments.size() && !otherItems.isEmpty(); count++) {
      String key = keptName.substring(0, stem) + String.join(".", copy.name.last(count));
      if (keptName.substring(stem).equals(otherItems.get(key))) {
        return true;
      }
    }
    return false;
  }

  private static boolean isCopy(Weight copy, Weight original) throws IOException {
    StoredTensor values = original.values();
    return haveEqualBytes(copy.values(), values)
        || (copy.isOnnx()
            && values.shape().size() == 2
            && haveEqualBytes(copy.values(), values.transposed()));
  }

  private static boolean haveEqualBytes(StoredTensor one, StoredTensor other) throws IOException {
    if (one.type() != other.type() || !one.shape().equals(other.shape())) {
      return false;
    }
    try (var own = new TensorReader(one, 0, one.length());
        var theirs = new TensorReader(other, 0, other.length())) {
      while (own.advance() && theirs.advance()) {
        if (own.block.bytes.mismatch(theirs.block.bytes) >= 0) {
          return false;
        }
      }
    }
    return true;
  }
}
