package dev.weir.diff.align;

import dev.weir.diff.align.NeighborIndex.Neighbor;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Pairs the calls of each mapped module in one step. Calls go by their numbers, unless their inputs
 * show that they ran in another order, or that one run made more of them.
 */
final class CallAligner {
  /** Inputs within this relative distance are the same but for round-off, even in bfloat16. */
  static final double SAME_INPUT = 0x1p-4;

  /** How much nearer another call's inputs must be, for it to displace the call of that number. */
  private static final double MARGIN = 8;

  private static final int UNPAIRED = -1;

  /**
   * Two calls that correspond.
   *
   * @param tentative whether the values may yet show that they do not
   */
  record CallPair(
      ModuleCall expected, ModuleCall actual, Set<Inference> inferences, boolean tentative) {}

  private final StepPair step;
  private final Alignment alignment;
  private final ModuleMapping mapping;
  private final TensorDistance distance;

  CallAligner(StepPair step, Alignment alignment, ModuleMapping mapping, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.mapping = mapping;
    this.distance = distance;
  }

  List<CallPair> pairCalls() throws IOException {
    var pairs = new ArrayList<CallPair>();
    for (String module : step.expected.modules) {
      String counterpart = mapping.actualOf(module);
      List<ModuleCall> expected = step.expected.callsOf(module);
      List<ModuleCall> actual = counterpart == null ? List.of() : step.actual.callsOf(counterpart);
      if (expected.isEmpty() || actual.isEmpty()) {
        continue;
      }
      boolean renamed = !module.equals(counterpart) && !shareAName(expected, actual);
      int[] partners = partnersOf(expected, actual);
      for (int i = 0; i < partners.length; i++) {
        if (partners[i] != UNPAIRED) {
          Set<Inference> inferences = EnumSet.noneOf(Inference.class);
          if (renamed) {
            inferences.add(Inference.RENAMED);
          }
          if (partners[i] != i) {
            inferences.add(Inference.OTHER_CALL);
          }
          ModuleCall other = actual.get(partners[i]);
          // With unequal counts, calls that are left over may be other experts', or parts of one.
          boolean tentative =
              mapping.isTentative(module)
                  || (expected.size() != actual.size()
                      && inputDistance(expected.get(i), other) > SAME_INPUT);
          pairs.add(new CallPair(expected.get(i), other, inferences, tentative));
        }
      }
    }
    return pairs;
  }

  /** True of modules that the user's {@code --rename} has paired. */
  private boolean shareAName(List<ModuleCall> expected, List<ModuleCall> actual) {
    return expected.getFirst().tensors().stream()
        .map(alignment::ofExpected)
        .anyMatch(
            link -> link != null && actual.getFirst().equals(step.actual.callOf(link.actual())));
  }

  /** The index of the actual call for each expected call. */
  private int[] partnersOf(List<ModuleCall> expected, List<ModuleCall> actual) throws IOException {
    boolean sameCount = expected.size() == actual.size();
    if (sameCount && expected.size() == 1) {
      return new int[] {0};
    }
    double[] byNumber = new double[expected.size()];
    for (int i = 0; i < byNumber.length; i++) {
      byNumber[i] =
          i < actual.size()
              ? inputDistance(expected.get(i), actual.get(i))
              : TensorDistance.UNRELATED;
    }
    if (sameCount && Arrays.stream(byNumber).allMatch(each -> each <= SAME_INPUT)) {
      return IntStream.range(0, expected.size()).toArray();
    }
    int[] partners = byInputs(expected, actual, byNumber);
    pairRemaining(partners, actual.size());
    return partners;
  }

  private int[] byInputs(List<ModuleCall> expected, List<ModuleCall> actual, double[] byNumber)
      throws IOException {
    int[] partners = new int[expected.size()];
    Arrays.fill(partners, UNPAIRED);
    boolean[] taken = new boolean[actual.size()];
    var index = new NeighborIndex(actual.stream().map(CallAligner::inputsOf).toList(), distance);
    for (int i = 0; i < partners.length; i++) {
      List<TensorEntry> inputs = inputsOf(expected.get(i));
      boolean numberIsFree = i < taken.length && !taken[i];
      List<Neighbor> near =
          inputs.isEmpty() || (numberIsFree && byNumber[i] == 0)
              ? List.of()
              : index.within(SAME_INPUT, inputs);
      if (numberIsFree
          && byNumber[i] <= SAME_INPUT
          && (near.isEmpty() || byNumber[i] <= MARGIN * near.getFirst().distance())) {
        partners[i] = i;
      } else if (!near.isEmpty()) {
        partners[i] = near.getFirst().index();
      }
      if (partners[i] != UNPAIRED) {
        taken[partners[i]] = true;
        index.remove(partners[i]);
      }
    }
    return partners;
  }

  /** Calls whose inputs differ are still compared, so that the difference is not lost. */
  private static void pairRemaining(int[] partners, int actualCount) {
    boolean[] taken = new boolean[actualCount];
    Arrays.stream(partners).filter(each -> each != UNPAIRED).forEach(each -> taken[each] = true);
    int[] free = IntStream.range(0, actualCount).filter(each -> !taken[each]).toArray();
    for (int i = 0, next = 0; i < partners.length && next < free.length; i++) {
      if (partners[i] == UNPAIRED) {
        partners[i] = free[next++];
      }
    }
  }

  /** The largest distance between the inputs that two calls have in the same slots. */
  private double inputDistance(ModuleCall expected, ModuleCall actual) throws IOException {
    double largest = 0;
    for (Map.Entry<String, TensorEntry> input : expected.inputs.entrySet()) {
      TensorEntry other = actual.inputs.get(input.getKey());
      if (other != null) {
        Link named = alignment.ofExpected(input.getValue());
        largest =
            Math.max(
                largest,
                named != null && alignment.areLinked(input.getValue(), other)
                    ? distance.of(named)
                    : distance.between(input.getValue(), other));
      }
    }
    return largest;
  }

  private static List<TensorEntry> inputsOf(ModuleCall call) {
    return List.copyOf(call.inputs.values());
  }
}
