package dev.weir.diff.align;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Builds a run in memory, with the names, roles and lineage that the PyTorch hook gives. */
final class RecordedRun {
  /** A tensor, and the names of the dumped tensors that it is or was computed from. */
  record Value(Tensor tensor, List<String> sources, boolean computed) {
    Value map(DoubleUnaryOperator function) {
      double[] values = Arrays.stream(tensor.toDoubleArray()).map(function).toArray();
      return new Value(floats(values, tensor.shape()), sources, true);
    }
  }

  private static final CompareOptions STANDARD = CompareOptions.STANDARD;
  static final CompareOptions COMMON =
      new CompareOptions(STANDARD.tolerance(), null, List.of(), STANDARD.names(), null, true);

  private final TensorSet.Builder set = new TensorSet.Builder(Path.of("run"));
  private final Deque<String> modules = new ArrayDeque<>();
  private UniqueNames names = new UniqueNames();
  private int step = 1;
  private boolean statistics;

  static Value random(long seed, long... shape) {
    var random = new Random(seed * 7919);
    List<Long> sizes = Arrays.stream(shape).boxed().toList();
    double[] values = new double[(int) Shapes.length(sizes)];
    Arrays.setAll(values, _ -> random.nextGaussian());
    return of(floats(values, sizes));
  }

  static Value constant(double value, long... shape) {
    return random(0, shape).map(_ -> value);
  }

  static Value of(Tensor tensor) {
    return new Value(tensor, List.of(), true);
  }

  /** Computes a value from another's elements as a view shows them. */
  static Value viewed(Value value, UnaryOperator<StoredTensor> view) {
    StoredTensor viewed = view.apply((StoredTensor) value.tensor);
    return new Value(floats(viewed.toDoubleArray(), viewed.shape()), value.sources, true);
  }

  RecordedRun withStatistics() {
    statistics = true;
    return this;
  }

  RecordedRun nextStep() {
    step++;
    names = new UniqueNames();
    return this;
  }

  /** Dumps a parameter, or a tensor that is named after one, such as its gradient. */
  RecordedRun add(String name, TensorRole role, Value value) {
    String module = name.replaceFirst("(^|\\.)\\w+(\\.(grad|updated|state\\..*))?$", "");
    dump(name, role, module, value, null);
    return this;
  }

  RecordedRun parameter(String name, Value value) {
    return add(name, TensorRole.PARAMETER, value);
  }

  Value input(String module, String slot, Value value) {
    return dump(join(module, slot), TensorRole.INPUT, module, value, null);
  }

  Value output(String module, String type, Value value) {
    var producer =
        new Provenance.Producer(module + " (" + type + ")", List.of(), 0, List.of(), 0, null);
    return dump(join(module, "output"), TensorRole.OUTPUT, module, value, producer);
  }

  Value call(String module, String type, Value input, UnaryOperator<Value> forward) {
    modules.push(module);
    Value result = forward.apply(input(module, "input", input));
    modules.pop();
    return output(module, type, result);
  }

  Value elementwise(String module, String type, Value input, DoubleUnaryOperator function) {
    return call(module, type, input, each -> each.map(function));
  }

  void outputGradient(String module, Value output, Value gradient) {
    dump(output.sources.getFirst() + ".grad", TensorRole.OUTPUT_GRADIENT, module, gradient, null);
  }

  /** Dumps an operator, whose result is a function of its first input. */
  Value operator(
      String name, String site, String arguments, DoubleUnaryOperator function, Value... inputs) {
    List<String> sources = Arrays.stream(inputs).flatMap(each -> each.sources.stream()).toList();
    var producer =
        new Provenance.Producer(
            "aten." + name + ".default", List.of(site), 0, refer(sources), 0, arguments);
    String module = modules.peek();
    var result = new Value(inputs[0].map(function).tensor, sources, true);
    return dump(
        join(Objects.requireNonNullElse(module, ""), "aten::" + name),
        TensorRole.OPERATOR,
        module,
        result,
        producer);
  }

  Comparison compare(RecordedRun actual) throws IOException {
    return compare(actual, STANDARD);
  }

  Comparison compare(RecordedRun actual, CompareOptions options) throws IOException {
    return comparer(options).compare(build(), actual.build());
  }

  TensorSet build() {
    return set.build();
  }

  static RunComparer comparer(CompareOptions options) {
    return new RunComparer(options, 2, new ReadProgress());
  }

  /** The aligned pairs, each as {@code expected = actual}, or with {@code !=} if they differ. */
  static List<String> pairs(Comparison comparison) {
    return comparison.aligned().stream()
        .filter(Difference::isPaired)
        .map(RecordedRun::describe)
        .toList();
  }

  static List<String> differing(Comparison comparison) {
    return pairs(comparison).stream().filter(each -> each.contains("!=")).toList();
  }

  static List<String> unpaired(Comparison comparison) {
    return comparison.aligned().stream()
        .filter(each -> !each.isPaired())
        .map(each -> (each.verdict() == Verdict.MISSING ? "-" : "+") + each.name())
        .toList();
  }

  private static String describe(Difference pair) {
    return pair.name()
        + (pair.verdict().agrees() ? " = " : " != ")
        + Objects.requireNonNull(pair.actual()).name();
  }

  private Value dump(
      String name,
      TensorRole role,
      @Nullable String module,
      Value value,
      Provenance.@Nullable Producer producer) {
    Provenance provenance =
        Provenance.of(List.of(), producer)
            .withRole(role, module)
            .withPhase(role == TensorRole.OPERATOR ? OperatorPhase.FORWARD : null)
            .withLineage(
                Lineage.of(
                    refer(value.sources), value.computed ? List.of("mul") : List.of(), "float32"));
    String unique = names.unique(name);
    set.add(
        new TensorEntry(
            unique, new TensorEntry.RunPosition(step, 0, set.size()), content(value), provenance));
    return new Value(value.tensor, List.of(unique), false);
  }

  private TensorEntry.Content content(Value value) {
    var elements = new TensorEntry.Elements((StoredTensor) value.tensor, null);
    try {
      return statistics ? elements.statistics(_ -> {}) : elements;
    } catch (IOException failure) {
      throw new AssertionError(failure);
    }
  }

  private List<Provenance.Input> refer(List<String> sources) {
    return sources.stream().map(each -> new Provenance.Input(step, each)).toList();
  }

  private static String join(String module, String name) {
    return module.isEmpty() ? name : module + "." + name;
  }

  private static Tensor floats(double[] values, List<Long> shape) {
    float[] narrowed = new float[values.length];
    for (int i = 0; i < values.length; i++) {
      narrowed[i] = (float) values[i];
    }
    return Tensor.of(narrowed, shape.stream().mapToLong(each -> each).toArray());
  }
}
