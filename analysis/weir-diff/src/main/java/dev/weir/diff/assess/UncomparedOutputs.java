package dev.weir.diff.assess;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.BitSet;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Tells whether the tensors that were compared vouch for a model's output that was not. */
final class UncomparedOutputs {
  /** A cache repeats what the step's other outputs were computed from. */
  private static final Pattern CACHE = Pattern.compile("(?i)cache|past_key_value");

  private record Output(Side side, @Nullable Integer step, @Nullable Integer rank, String name) {
    static Output of(TensorNode node, Side side, String name) {
      return new Output(side, node.step(), node.difference.position().rank(), name);
    }
  }

  /** The tensors from which a compared one was computed, by their indices. */
  private final BitSet feeding = new BitSet();

  private final Set<Output> withGradient = new HashSet<>();

  /** The graph must have been judged. */
  UncomparedOutputs(DataflowGraph graph) {
    for (Side side : Side.values()) {
      graph.nodes().stream()
          .filter(node -> node.isIn(side))
          .sorted((one, other) -> TensorEntry.ORDER.compare(other.entry(side), one.entry(side)))
          .forEachOrdered(node -> add(graph, node, side));
    }
  }

  /**
   * Whether a fault in it would show elsewhere: in what follows from it, or in the tensor that it
   * is a copy of. A dump with no lineage cannot tell, and is given the benefit of the doubt.
   */
  boolean isVouchedFor(TensorNode output) {
    Derivation derivation = output.derivation();
    return output.lineage() == null
        || feeding.get(output.index)
        || Stream.of(Side.values())
            .filter(output::isIn)
            .allMatch(
                side -> withGradient.contains(Output.of(output, side, output.entry(side).name())))
        || (!output.difference.isPaired()
            && (CACHE.matcher(output.name()).find()
                || (derivation.complete() && derivation.hasOnly(OperatorKind.COPY))));
  }

  private void add(DataflowGraph graph, TensorNode node, Side side) {
    if (node.judgement != null || feeding.get(node.index)) {
      graph.directSources(node, side).forEach(source -> feeding.set(source.index));
    }
    if (node.role == TensorRole.OUTPUT_GRADIENT) {
      withGradient.add(Output.of(node, side, TensorNames.baseOf(node.entry(side).name())));
    }
  }
}
