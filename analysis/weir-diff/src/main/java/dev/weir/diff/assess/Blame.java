package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Names the module and the line whose code computed a tensor. */
final class Blame {
  private Blame() {}

  /** The module's path, or null for code outside any module. */
  static @Nullable String moduleOf(TensorNode node) {
    return modulesOf(node).getLast();
  }

  /** The modules whose code took part, with the likeliest last. */
  static List<@Nullable String> modulesOf(TensorNode node) {
    Lineage lineage = node.lineage();
    var modules = new ArrayList<@Nullable String>();
    if (node.phase == Phase.UPDATE || node.isModelState() || node.role == TensorRole.OPERATOR) {
      modules.add(node.module);
    } else if (lineage != null && !lineage.modules().isEmpty()) {
      modules.addAll(lineage.modules());
    } else if (node.role == TensorRole.INPUT && node.module != null) {
      modules.add(node.module.isEmpty() ? null : TensorRoles.parentOf(node.module));
    } else {
      modules.add(node.module);
    }
    return modules;
  }

  static List<String> siteOf(TensorNode node) {
    Lineage lineage = node.lineage();
    Provenance provenance = node.difference.provenanceEntry().provenance();
    if (lineage != null && !lineage.site().isEmpty() && !node.isModelState()) {
      return lineage.site();
    }
    Provenance.Producer producer = provenance.producer();
    return producer == null || producer.site().isEmpty() ? provenance.site() : producer.site();
  }
}
