package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Finds the tensors whose rows are sorted by their values, as tokens are by their experts. Each
 * piece sorts its own rows, so their sizes may add up although their order is not the batch's.
 */
final class RoutedTensors {
  private static final Pattern CHOICE = Pattern.compile("(arg)?sort|topk|nonzero|argm(ax|in)");
  private static final Pattern GATHER = Pattern.compile("index|index_select|gather");

  private RoutedTensors() {}

  /** Their names, among a step's forward tensors in execution order. */
  static Set<String> among(Collection<Pieces> tensors) {
    var routed = new LinkedHashSet<String>();
    Map<String, Long> rowsByDump = new HashMap<>();
    for (Pieces tensor : tensors) {
      TensorEntry first = tensor.first();
      Lineage lineage = first.provenance().lineage();
      if (lineage == null || !first.isReadable() || first.numeric().shape().isEmpty()) {
        continue;
      }
      Long rows = first.numeric().shape().getFirst();
      if ((hasAny(lineage.operators(), CHOICE) && hasAny(lineage.operators(), GATHER))
          || lineage.sources().stream()
              .anyMatch(each -> rows.equals(rowsByDump.get(each.name())))) {
        routed.add(tensor.name());
        rowsByDump.put(first.name(), rows);
      }
    }
    return routed;
  }

  private static boolean hasAny(List<String> operators, Pattern names) {
    return operators.stream().anyMatch(names.asMatchPredicate());
  }
}
