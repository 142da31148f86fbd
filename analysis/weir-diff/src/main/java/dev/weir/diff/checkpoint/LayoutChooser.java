package dev.weir.diff.checkpoint;

import static dev.weir.diff.checkpoint.NamingRule.groups;

import dev.weir.diff.align.Link;
import dev.weir.diff.checkpoint.Weight.Basis;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Links each pair, through a view if the two formats store it differently. A layout must be a
 * convention that like tensors share, since one tensor that is transposed is a mistake.
 *
 * @param items the plain values of both sides
 */
record LayoutChooser(WeightSets weights, Map<String, String> items) {
  /** The votes of a tensor whose shape leaves no choice, which outweigh all the square ones. */
  private static final int FORCED = Integer.MAX_VALUE;

  List<Link> link() throws IOException {
    List<Weight> open = weights.paired().stream().filter(LayoutChooser::mayBeRearranged).toList();
    weights.sample(open.stream().flatMap(each -> Stream.of(each, each.partner())));
    Map<Weight, AxisOrder> orders = axisOrders(open);
    List<Weight> projections = open.stream().filter(RotaryRows::appliesTo).toList();
    RotaryRows rotary = RotaryRows.learn(projections, items);
    Set<Weight> rotated = Set.copyOf(projections);

    var links = new ArrayList<Link>();
    for (Weight expected : weights.paired()) {
      Weight actual = expected.partner();
      AxisOrder order = orders.get(expected);
      if (rotated.contains(expected) && rotary.fits(expected)) {
        Weight moved = sideToView(expected);
        links.add(link(expected, moved, rotary.reordered(moved), Inference.PERMUTED_ROWS));
      } else if (order != null && !order.isAsStored()) {
        Weight moved = sideToView(expected);
        AxisOrder own = moved.equals(actual) ? order : order.inverse();
        if (expected.values().shape().size() != order.axes().size()) {
          moved = actual;
          own = order;
        }
        StoredTensor view =
            moved.values().permuted(own.axes()).withUnitAxes(moved.partner().values().shape());
        links.add(link(expected, moved, view, Inference.TRANSPOSED));
      } else if (needsUnitAxes(expected)) {
        StoredTensor view = actual.values().withUnitAxes(expected.values().shape());
        links.add(link(expected, actual, view, Inference.RESHAPED));
      } else {
        links.add(
            new Link(
                expected.entry,
                actual.entry,
                expected.entry,
                actual.entry,
                renamed(expected),
                false));
      }
    }
    return links;
  }

  /** Names of one scheme promise one layout, and a result has only one. */
  private static boolean mayBeRearranged(Weight expected) {
    Weight actual = expected.partner();
    return expected.entry.isReadable()
        && actual.entry.isReadable()
        && (expected.isParameter() || actual.isParameter())
        && (mayHaveBeenGemm(expected) || mayHaveBeenGemm(actual) || !haveOneScheme(expected))
        && expected.sizes().equals(actual.sizes());
  }

  private static boolean haveOneScheme(Weight expected) {
    Weight actual = expected.partner();
    String stored = actual.entry.name();
    if (expected.isPairedBy(Basis.NAME) && expected.entry.name().equals(stored)) {
      return true;
    }
    if (expected.isAnonymous() || actual.isAnonymous()) {
      return false;
    }
    // A --rename alone does not say that the layout may differ.
    boolean onlyRenamed =
        expected.isPairedBy(Basis.NAME)
            && expected.mayBeTransposed() == actual.mayBeTransposed()
            && expected.isGguf() == actual.isGguf();
    return onlyRenamed
        || expected.isPairedBy(Basis.PREFIX)
        || expected.name.endsLike(WeightName.of(stored));
  }

  /** ONNX Runtime's quantizer transposes the weight of a Gemm, and keeps its name. */
  private static boolean mayHaveBeenGemm(Weight weight) {
    return weight.origin != null
        && weight.origin.use() instanceof TensorUse.Codes codes
        && codes.mayBeTransposed();
  }

  private static boolean isQuantizedOnnx(Weight weight) {
    return weight.isOnnx() && weight.values().encoding() != null;
  }

  /** Exports add axes of size 1 for broadcasting, and llama.cpp drops them. */
  private static boolean needsUnitAxes(Weight expected) {
    Weight actual = expected.partner();
    if (!expected.entry.isReadable() || !actual.entry.isReadable()) {
      return false;
    }
    List<Long> shape = expected.values().shape();
    List<Long> other = actual.values().shape();
    return !shape.equals(other)
        && AxisOrder.squeezed(shape).equals(AxisOrder.squeezed(other))
        && (mayBeRearranged(expected)
            || expected.isOnnx() != actual.isOnnx()
            || expected.isGguf() != actual.isGguf());
  }

  private Map<Weight, AxisOrder> axisOrders(List<Weight> open) {
    var orders = new HashMap<Weight, AxisOrder>();
    List<Weight> fitting = open.stream().filter(each -> !candidates(each).isEmpty()).toList();
    for (Weight weight : fitting) {
      if (candidates(weight).size() == 1) {
        orders.put(weight, candidates(weight).getFirst());
      }
    }
    // Nothing but a convention explains a square matrix that is transposed.
    boolean transposes =
        orders.values().stream().anyMatch(each -> !each.isAsStored())
            || fitting.stream()
                .anyMatch(each -> isQuantizedOnnx(each) || isQuantizedOnnx(each.partner()))
            || fitting.stream()
                .anyMatch(each -> each.mayBeTransposed() != each.partner().mayBeTransposed());
    if (!transposes) {
      return orders;
    }
    boolean actualIsCoarser =
        fitting.stream().map(each -> each.partner().name.template()).distinct().count()
            <= fitting.stream().map(each -> each.name.template()).distinct().count();
    for (List<Weight> family : groups(fitting, each -> familyOf(each, actualIsCoarser)).values()) {
      Map<AxisOrder, Integer> votes = votes(family);
      for (Weight weight : family) {
        Comparator<AxisOrder> bySupport =
            Comparator.<AxisOrder>comparingInt(each -> votes.getOrDefault(each, 0))
                .thenComparing(each -> votes.getOrDefault(each, 0) == FORCED && fits(weight, each));
        // The first of equals wins, and the stored order comes last.
        candidates(weight).reversed().stream()
            .max(bySupport)
            .filter(votes::containsKey)
            .ifPresent(each -> orders.putIfAbsent(weight, each));
      }
    }
    for (List<Weight> alike :
        groups(List.copyOf(orders.keySet()), LayoutChooser::kindOf).values()) {
      if (alike.stream().map(orders::get).anyMatch(each -> each != null && each.isAsStored())) {
        alike.stream()
            .filter(each -> !each.isOnnx() && !each.partner().isOnnx())
            .forEach(orders::remove);
      }
    }
    transposeSquareKernels(fitting, orders);
    return orders;
  }

  /** A port that has forgotten to transpose its square kernels agrees with its source as stored. */
  private static void transposeSquareKernels(List<Weight> pairs, Map<Weight, AxisOrder> orders) {
    List<Weight> kernels =
        pairs.stream()
            .filter(each -> isKernelOf(each, each.partner()) || isKernelOf(each.partner(), each))
            .toList();
    // Some PyTorch models, such as GPT-2, do store their matrices as kernels are.
    if (kernels.stream()
        .map(LayoutChooser::candidates)
        .noneMatch(each -> each.size() == 1 && each.getFirst().isAsStored())) {
      kernels.forEach(each -> orders.put(each, candidates(each).getLast()));
    }
  }

  private static boolean isKernelOf(Weight kernel, Weight weight) {
    return Stream.of(kernel, weight)
            .allMatch(
                each ->
                    each.sizes().size() == 2 && each.values().shape().size() == 2 && !each.isOnnx())
        && WeightName.namesKernel(kernel.entry.name())
        && WeightName.of(kernel.entry.name()).roles().contains(WeightRole.WEIGHT)
        && weight.entry.name().endsWith(".weight");
  }

  /** What the same tensor of each layer has in common. ONNX may store each in its own way. */
  private static List<Object> kindOf(Weight expected) {
    return List.of(expected.name.template(), expected.partner().name.template(), expected.sizes());
  }

  /** What the tensors that share a layout have in common. */
  private static List<Object> familyOf(Weight expected, boolean byActualName) {
    Weight actual = expected.partner();
    boolean madeUp = expected.isAnonymous() || actual.isAnonymous();
    return List.of(
        madeUp ? "" : (byActualName ? actual : expected).name.template(),
        expected.isAnonymous(),
        actual.isAnonymous(),
        actual.values().shape().size());
  }

  private static boolean fits(Weight expected, AxisOrder order) {
    return expected.sample().distanceTo(expected.partner().sample().inOrder(order))
        <= GridSample.NEAR;
  }

  private static Map<AxisOrder, Integer> votes(List<Weight> family) {
    var votes = new HashMap<AxisOrder, Integer>();
    for (Weight weight : family) {
      List<AxisOrder> candidates = candidates(weight);
      for (AxisOrder order : candidates) {
        if (candidates.size() == 1 && weight.sizes().size() > 1) {
          votes.put(order, FORCED);
        } else if (candidates.size() > 1 && fits(weight, order)) {
          votes.merge(order, 1, (old, one) -> old == FORCED ? old : old + one);
        }
      }
    }
    return votes;
  }

  private static List<AxisOrder> candidates(Weight expected) {
    return expected.partner().sample().ordersFor(expected.sample());
  }

  /** The actual tensor, unless only it is decoded: a view of that would decode it many times. */
  private static Weight sideToView(Weight expected) {
    Weight actual = expected.partner();
    return actual.values().encoding() != null && expected.values().encoding() == null
        ? expected
        : actual;
  }

  private static Link link(Weight expected, Weight moved, StoredTensor view, Inference how) {
    TensorEntry stored = moved.entry;
    var viewed =
        new TensorEntry(
            stored.name(),
            stored.alias(),
            stored.position(),
            new TensorEntry.Elements(view, null),
            stored.provenance(),
            null);
    Set<Inference> inferences = EnumSet.of(how);
    inferences.addAll(renamed(expected));
    TensorEntry actual = expected.partner().entry;
    return moved.equals(expected)
        ? new Link(stored, actual, viewed, actual, inferences, false)
        : new Link(expected.entry, actual, expected.entry, viewed, inferences, false);
  }

  private static Set<Inference> renamed(Weight expected) {
    return expected.isPairedBy(Basis.NAME) ? Set.of() : Set.of(Inference.RENAMED);
  }
}
