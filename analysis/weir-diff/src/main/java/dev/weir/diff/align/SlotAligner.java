package dev.weir.diff.align;

import dev.weir.diff.align.CallAligner.CallPair;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** Links the inputs, outputs and output gradients of paired calls. */
final class SlotAligner {
  private static final Pattern POSITIONAL = Pattern.compile("(input|output)(\\.[0-9]+)*");

  /** A call with more unpaired tensors than this holds a collection, and not arguments. */
  private static final int MAX_ARGUMENTS = 64;

  private final StepPair step;
  private final Alignment alignment;
  private final ModuleMapping mapping;
  private final TensorDistance distance;

  SlotAligner(StepPair step, Alignment alignment, ModuleMapping mapping, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;
    this.mapping = mapping;
    this.distance = distance;
  }

  void align(List<CallPair> calls) throws IOException {
    unlinkOtherCalls(calls);
    for (CallPair pair : calls) {
      alignSlots(pair, pair.expected().inputs, pair.actual().inputs);
      alignSlots(pair, pair.expected().outputs, pair.actual().outputs);
    }
  }

  /** Removes the pairs by name whose tensors belong to calls that do not correspond. */
  private void unlinkOtherCalls(List<CallPair> calls) {
    var partners = new LinkedHashMap<ModuleCall, ModuleCall>();
    calls.forEach(pair -> partners.put(pair.expected(), pair.actual()));
    for (TensorEntry entry : step.expected.entries) {
      Link named = alignment.ofExpected(entry);
      ModuleCall call = step.expected.callOf(entry);
      ModuleCall other = named == null ? null : step.actual.callOf(named.actual());
      if (call != null && other != null && !other.equals(partners.get(call))) {
        alignment.remove(named);
      }
    }
  }

  private void alignSlots(
      CallPair pair, Map<String, TensorEntry> expected, Map<String, TensorEntry> actual)
      throws IOException {
    expected.forEach(
        (slot, tensor) -> {
          TensorEntry other = actual.get(slot);
          if (other != null && alignment.ofExpected(tensor) == null) {
            Link link = Link.of(tensor, other).with(pair.inferences());
            // A counter differs with no other inference if an earlier call lacked this slot.
            link(
                (link.inferences().isEmpty() ? link.with(Inference.OTHER_CALL) : link)
                    .tentativeIf(mapping.isTentative(pair.expected().module)));
          }
        });
    var left = new LinkedHashMap<>(expected);
    left.values().removeIf(tensor -> alignment.ofExpected(tensor) != null);
    var otherLeft = new LinkedHashMap<>(actual);
    otherLeft.values().removeIf(tensor -> alignment.ofActual(tensor) != null);
    if (left.size() <= MAX_ARGUMENTS && otherLeft.size() <= MAX_ARGUMENTS) {
      alignByShape(pair, left, otherLeft);
      alignByValue(pair, left, otherLeft);
      alignByShape(pair, left, otherLeft);
    }
  }

  /** Links a tensor to the only one of its shape, as when one run passes it by keyword. */
  private void alignByShape(
      CallPair pair, Map<String, TensorEntry> expected, Map<String, TensorEntry> actual) {
    for (String slot : List.copyOf(expected.keySet())) {
      TensorEntry tensor = expected.get(slot);
      List<String> candidates = slotsLike(tensor, actual);
      if (candidates.size() == 1 && slotsLike(tensor, expected).size() == 1) {
        String other = candidates.getFirst();
        // Two keywords of one module are two different arguments.
        if (pair.inferences().contains(Inference.RENAMED)
            || POSITIONAL.matcher(slot).matches()
            || POSITIONAL.matcher(other).matches()) {
          linkRenamed(pair, expected.remove(slot), actual.remove(other));
        }
      }
    }
  }

  private void alignByValue(
      CallPair pair, Map<String, TensorEntry> expected, Map<String, TensorEntry> actual)
      throws IOException {
    for (String slot : List.copyOf(expected.keySet())) {
      TensorEntry tensor = expected.get(slot);
      String nearest = null;
      double least = CallAligner.SAME_INPUT;
      for (String other : slotsLike(tensor, actual)) {
        double apart = distance.between(tensor, actual.get(other));
        if (apart < least) {
          nearest = other;
          least = apart;
        }
      }
      if (nearest != null) {
        linkRenamed(pair, expected.remove(slot), actual.remove(nearest));
      }
    }
  }

  private static List<String> slotsLike(TensorEntry tensor, Map<String, TensorEntry> slots) {
    var alike = new ArrayList<String>();
    slots.forEach(
        (slot, other) -> {
          if (other.numeric().shape().equals(tensor.numeric().shape())
              && other.numeric().type().isIntegral() == tensor.numeric().type().isIntegral()) {
            alike.add(slot);
          }
        });
    return alike;
  }

  private void linkRenamed(CallPair pair, TensorEntry expected, TensorEntry actual) {
    link(
        Link.of(expected, actual)
            .with(pair.inferences())
            .with(Inference.RENAMED)
            .tentativeIf(true));
  }

  private void link(Link link) {
    add(link);
    Map<String, TensorEntry> others = step.actual.derivedFrom(link.actual());
    step.expected
        .derivedFrom(link.expected())
        .forEach(
            (suffix, gradient) -> {
              TensorEntry other = others.get(suffix);
              if (other != null) {
                add(Link.of(gradient, other).with(link.inferences()).tentativeIf(link.tentative()));
              }
            });
  }

  /** A port may merge the batch axis with the sequence axis, which changes no value. */
  private void add(Link link) {
    List<Long> shape = link.expected().numeric().shape();
    boolean merged =
        !link.hasEqualShapes()
            && link.inferences().contains(Inference.RENAMED)
            && TensorViews.differByMergedAxes(shape, link.actual().numeric().shape());
    alignment.add(
        merged
            ? link.withViews(link.expected(), TensorViews.reshaped(link.actual(), shape))
            : link);
  }
}
