package dev.weir.diff.logical;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Finds the logical tensor that a rank's dumped tensor is a part of. */
final class PartIndex {
  /** The operator by which a stage gets a tensor from its neighbor. */
  static final String RECEIVE = "recv";

  private record Key(int rank, int step, String name) {}

  private final Map<Key, MergedTensor> owners = new HashMap<>();

  PartIndex(List<MergedTensor> tensors) {
    for (MergedTensor tensor : tensors) {
      for (TensorEntry part : tensor.tensor().parts()) {
        owners.put(keyOf(part), tensor);
      }
    }
  }

  boolean covers(TensorEntry part) {
    return owners.containsKey(keyOf(part));
  }

  /** The logical tensor of one of a part's sources, or null if that was not selected. */
  @Nullable MergedTensor ownerOf(TensorEntry part, Provenance.Input source) {
    return owners.get(new Key(Distribution.rankOf(part), source.step(), source.name()));
  }

  /** The other tensors that any part of a tensor was computed from, in the order of its lineage. */
  List<MergedTensor> sourcesOf(MergedTensor tensor) {
    Set<MergedTensor> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    seen.add(tensor);
    var sources = new ArrayList<MergedTensor>();
    for (TensorEntry part : tensor.computedParts()) {
      for (Provenance.Input input : inputsOf(part)) {
        MergedTensor source = ownerOf(part, input);
        if (source != null && seen.add(source)) {
          sources.add(source);
        }
      }
    }
    return sources;
  }

  /** A part's sources. What a rank has received owes nothing to the buffer's earlier contents. */
  static List<Provenance.Input> inputsOf(TensorEntry part) {
    Lineage lineage = part.provenance().lineage();
    return lineage == null || lineage.operators().equals(List.of(RECEIVE))
        ? List.of()
        : lineage.sources();
  }

  private static Key keyOf(TensorEntry part) {
    return new Key(Distribution.rankOf(part), Distribution.stepOf(part), part.name());
  }
}
