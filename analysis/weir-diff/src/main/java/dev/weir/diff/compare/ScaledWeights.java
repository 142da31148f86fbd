package dev.weir.diff.compare;

import dev.weir.diff.file.TensorUse;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.Elements;
import dev.weir.diff.set.TensorSet;
import dev.weir.tensor.data.StoredTensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Replaces the codes and scales that a file stores apart by the weights that they stand for. */
final class ScaledWeights {
  private final TensorSet set;

  /** The tensors of files by name. A run's dumps are compared as they are. */
  private final Map<String, Elements> tensors = new HashMap<>();

  private final ScaleConventions conventions = new ScaleConventions(tensors);

  private ScaledWeights(TensorSet set) {
    this.set = set;
    for (TensorEntry entry : set.entries()) {
      if (entry.position().step() == null && entry.content() instanceof Elements elements) {
        tensors.putIfAbsent(entry.name(), elements);
      }
    }
  }

  /** A set with its weights dequantized, except those that the other set stores in the same way. */
  static TensorSet dequantize(TensorSet set, TensorSet other) {
    return new ScaledWeights(set).against(new ScaledWeights(other));
  }

  private TensorSet against(ScaledWeights other) {
    var weights = new HashMap<String, TensorUse.Codes>();
    var scales = new HashSet<String>();
    tensors.forEach(
        (name, stored) -> {
          TensorUse.Codes codes = conventions.codesOf(name);
          if (codes != null && !other.storesAlike(name, stored.values(), codes)) {
            weights.put(name, codes);
            scales.addAll(conventions.scalesOf(name, codes));
          }
        });
    return weights.isEmpty() ? set : set.withEntries(replace(weights, scales, !other.hasCodes()));
  }

  /** Only a model with no codes of its own has a reason to lack the scales of activations. */
  private List<TensorEntry> replace(
      Map<String, TensorUse.Codes> weights, Set<String> scales, boolean excuseActivations) {
    var entries = new ArrayList<TensorEntry>();
    for (TensorEntry entry : set.entries()) {
      Elements stored = tensors.get(entry.name());
      TensorUse.Codes codes = weights.get(entry.name());
      if (stored == null || !stored.equals(entry.content())) {
        entries.add(entry);
      } else if (codes != null) {
        String name = ScaleConventions.weightName(entry.name(), codes);
        entries.add(
            replaced(
                entry,
                tensors.containsKey(name) ? entry.name() : name,
                new Elements(codes.dequantized(), null)));
      } else if (excuseActivations && ScaleConventions.isOfActivations(entry.name())) {
        entries.add(
            replaced(entry, entry.name(), new Elements(stored.values(), null, TensorUse.CONSTANT)));
      } else if (!scales.contains(entry.name())) {
        entries.add(entry);
      }
    }
    return entries;
  }

  /** Whether this set has such codes too, of the same type, or widened beside their scales. */
  private boolean storesAlike(String name, StoredTensor theirs, TensorUse.Codes theirCodes) {
    StoredTensor own = storedCodes(name);
    if (own == null || !own.shape().equals(theirs.shape())) {
      return false;
    }
    return own.typeName().equals(theirs.typeName())
        || (conventions.codesOf(name) == null && !conventions.scalesOf(name, theirCodes).isEmpty());
  }

  private boolean hasCodes() {
    return tensors.keySet().stream().anyMatch(name -> conventions.codesOf(name) != null);
  }

  private @Nullable StoredTensor storedCodes(String name) {
    Elements elements = tensors.get(name);
    return elements == null || elements.values().isQuantized() ? null : elements.values();
  }

  private static TensorEntry replaced(TensorEntry entry, String name, Elements elements) {
    return new TensorEntry(
        name, entry.alias(), entry.position(), elements, entry.provenance(), entry.shard());
  }
}
