package dev.weir.diff.align;

import dev.weir.diff.align.CallAligner.CallPair;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Links the inputs, outputs and output gradients of paired calls. */
final class SlotAligner {
  private static final Pattern POSITIONAL = Pattern.compile("(input|output)(\\.[0-9]+)*");

  /** A call with more unpaired tensors than this holds a collection, and not arguments. */
  private static final int MAX_ARGUMENTS = 64;

  private record Slot(String name, TensorEntry tensor) {
    boolean isPositional() {
      return POSITIONAL.matcher(name).matches();
    }

    List<Slot> alikeIn(List<Slot> slots) {
      TensorEntry.Numeric own = tensor.numeric();
      return slots.stream()
          .filter(other -> other.tensor.numeric().shape().equals(own.shape()))
          .filter(other -> other.tensor.numeric().type().isIntegral() == own.type().isIntegral())
          .toList();
    }
  }

  private final StepPair step;
  private final Alignment alignment;

  private final TensorDistance distance;

  SlotAligner(StepPair step, Alignment alignment, TensorDistance distance) {
    this.step = step;
    this.alignment = alignment;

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
          if (other == null) {
            return;
          }
          Link link = Link.of(tensor, other).tentativeIf(pair.tentative());
          if (alignment.ofExpected(tensor) == null) {
            // A counter differs with no other inference if an earlier call lacked this slot.
            link(
                link.with(
                    pair.inferences().isEmpty()
                        ? Set.of(Inference.OTHER_CALL)
                        : pair.inferences()));
          } else if (pair.tentative() && alignment.areLinked(tensor, other)) {
            link(link);
          }
        });
    List<Slot> left = unpaired(expected, alignment::ofExpected);
    List<Slot> otherLeft = unpaired(actual, alignment::ofActual);
    if (left.size() <= MAX_ARGUMENTS && otherLeft.size() <= MAX_ARGUMENTS) {
      alignByShape(pair, left, otherLeft);
      alignByValue(pair, left, otherLeft);
      alignByShape(pair, left, otherLeft);
    }
  }

  private static List<Slot> unpaired(
      Map<String, TensorEntry> slots, Function<TensorEntry, @Nullable Link> links) {
    var unpaired = new ArrayList<Slot>();
    slots.forEach(
        (name, tensor) -> {
          if (links.apply(tensor) == null) {
            unpaired.add(new Slot(name, tensor));
          }
        });
    return unpaired;
  }

  /** Links a tensor to the only one of its shape, as when one run passes it by keyword. */
  private void alignByShape(CallPair pair, List<Slot> expected, List<Slot> actual) {
    for (Slot slot : List.copyOf(expected)) {
      List<Slot> candidates = slot.alikeIn(actual);
      if (candidates.size() == 1 && slot.alikeIn(expected).size() == 1) {
        Slot other = candidates.getFirst();
        // Two keywords of one module are two different arguments.
        if (pair.inferences().contains(Inference.RENAMED)
            || slot.isPositional()
            || other.isPositional()) {
          linkRenamed(pair, slot, other);
          expected.remove(slot);
          actual.remove(other);
        }
      }
    }
  }

  private void alignByValue(CallPair pair, List<Slot> expected, List<Slot> actual)
      throws IOException {
    for (Slot slot : List.copyOf(expected)) {
      Slot nearest = null;
      double least = CallAligner.SAME_INPUT;
      for (Slot other : slot.alikeIn(actual)) {
        double apart = distance.between(slot.tensor, other.tensor);
        if (apart < least) {
          nearest = other;
          least = apart;
        }
      }
      if (nearest != null) {
        linkRenamed(pair, slot, nearest);
        expected.remove(slot);
        actual.remove(nearest);
      }
    }
  }

  private void linkRenamed(CallPair pair, Slot expected, Slot actual) {
    link(
        Link.of(expected.tensor, actual.tensor)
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
