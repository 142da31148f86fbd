package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What each tensor of one step of one run was computed from. */
final class Dataflow {
  /** Operators whose result has the values of their input, up to a cast. */
  private static final Set<String> COPIES = Set.of("_to_copy", "clone", "contiguous", "to");

  private final StepTensors tensors;
  private final IdentityHashMap<TensorEntry, List<TensorEntry>> inputs = new IdentityHashMap<>();
  private final IdentityHashMap<TensorEntry, TensorEntry> origins = new IdentityHashMap<>();

  Dataflow(StepTensors tensors) {
    this.tensors = tensors;
    for (TensorEntry entry : tensors.entries) {
      inputs.put(entry, resolveInputs(entry));
      TensorEntry copied = copiedFrom(entry);
      if (copied != null) {
        origins.put(entry, originOf(copied));
      }
    }
  }

  /** An operator's name with no namespace, overload or mark of being in place: {@code add}. */
  static String operatorOf(TensorEntry result) {
    Provenance.Producer producer = result.provenance().producer();
    String name = producer == null ? "" : producer.name();
    int start = name.indexOf('.') + 1;
    int end = name.indexOf('.', start);
    String bare = name.substring(start, end < 0 ? name.length() : end);
    return bare.endsWith("_") ? bare.substring(0, bare.length() - 1) : bare;
  }

  /** An operator's dumped arguments in order, or any other tensor's sources, within the step. */
  List<TensorEntry> inputsOf(TensorEntry entry) {
    return inputs.getOrDefault(entry, List.of());
  }

  /** The tensor that this one merely is, or is a copy or a cast of. */
  @Nullable TensorEntry copiedFrom(TensorEntry entry) {
    List<TensorEntry> sources = inputsOf(entry);
    if (sources.size() != 1) {
      return null;
    }
    TensorEntry source = sources.getFirst();
    Lineage lineage = entry.provenance().lineage();
    boolean copies =
        entry.provenance().isOperator()
            ? COPIES.contains(operatorOf(entry))
            : lineage != null && lineage.operators().isEmpty() && !lineage.partial();
    boolean truncates =
        entry.numeric().type().isIntegral() && !source.numeric().type().isIntegral();
    return copies && !truncates ? source : null;
  }

  /** The first tensor in a chain of {@link #copiedFrom}. */
  TensorEntry originOf(TensorEntry entry) {
    return origins.getOrDefault(entry, entry);
  }

  /** Only earlier tensors count, so that a damaged index cannot make a cycle. */
  private List<TensorEntry> resolveInputs(TensorEntry entry) {
    Provenance provenance = entry.provenance();
    List<Provenance.Input> names;
    if (provenance.isOperator() && provenance.producer() != null) {
      names = provenance.producer().inputs();
    } else {
      names = provenance.lineage() == null ? List.of() : provenance.lineage().sources();
    }
    var found = new ArrayList<TensorEntry>(names.size());
    for (Provenance.Input name : names) {
      TensorEntry input = tensors.named(name.name());
      if (input != null
          && Objects.equals(input.position().step(), name.step())
          && inputs.containsKey(input)) {
        found.add(input);
      }
    }
    return found;
  }
}
