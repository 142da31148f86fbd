package dev.weir.diff.compare;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.util.IdentityHashMap;
import java.util.function.UnaryOperator;

/**
 * Gives each raw tensor that has no declared shape that of its counterpart, if the lengths agree.
 */
final class RawShapes {
  private final DeclaredTypes declared;
  private final IdentityHashMap<TensorEntry, TensorEntry> reshaped = new IdentityHashMap<>();

  RawShapes(DeclaredTypes declared) {
    this.declared = declared;
  }

  /** Finds the shapes that the tensors of two sets give each other. */
  void match(TensorSet expected, TensorSet actual, UnaryOperator<String> rename)
      throws IOException {
    if (!declared.hasShapeless()) {
      return;
    }
    var pairing = new Pairing(expected, actual, rename);
    for (TensorEntry entry : expected.entries()) {
      TensorEntry counterpart = pairing.namesakeOf(entry);
      if (counterpart != null) {
        adopt(entry, counterpart);
        adopt(counterpart, entry);
      }
    }
  }

  /** A set with the shapes that have been found. */
  TensorSet applyTo(TensorSet set) {
    return reshaped.isEmpty()
        ? set
        : set.withEntries(
            set.entries().stream().map(entry -> reshaped.getOrDefault(entry, entry)).toList());
  }

  private void adopt(TensorEntry entry, TensorEntry counterpart) {
    if (entry.content() instanceof TensorEntry.Elements raw
        && declared.isShapeless(raw.values())
        && counterpart.content() instanceof TensorEntry.Numeric other
        && Shapes.length(other.shape()) == raw.values().length()) {
      var content =
          new TensorEntry.Elements(raw.values().reinterpreted(raw.type(), other.shape()), null);
      reshaped.put(
          entry,
          new TensorEntry(
              entry.name(), entry.alias(), entry.position(), content, entry.provenance(), null));
    }
  }
}
