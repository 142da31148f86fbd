package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.OperatorPhase;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Sorts a step's activations into the pieces of each tensor. If a rank makes 4 passes and dumps
 * {@code act.output} 12 times, each pass has three calls, and {@code act.output#5} is the second
 * pass's piece of {@code act.output#2}. That holds in whatever order a pipeline runs its passes.
 */
final class PieceSorter {
  private static final Pattern LOSS_INPUT = Pattern.compile("(.*loss\\.input\\.)([0-9]{1,9})");

  /** A dump as one use of a name. An output's gradient counts as a use of the output's name. */
  private record Use(TensorEntry entry, String stem, long number) {
    int rank() {
      return StepLayout.rankOf(entry);
    }
  }

  private record PieceIndex(int batchIndex, int pass) {
    static final Comparator<PieceIndex> ORDER =
        Comparator.comparingInt(PieceIndex::batchIndex).thenComparingInt(PieceIndex::pass);
  }

  private final StepLayout layout;

  private final List<LogicalTensor> omitted = new ArrayList<>();

  private final Map<String, Pieces> tensors = new LinkedHashMap<>();

  PieceSorter(StepLayout layout) {
    this.layout = layout;
    var byStem = new LinkedHashMap<String, List<Use>>();
    for (TensorEntry entry : layout.entries()) {
      if (isJoinable(entry.provenance())) {
        Use use = useOf(entry);
        byStem.computeIfAbsent(use.stem, _ -> new ArrayList<>()).add(use);
      } else {
        omit(entry, OmissionReason.OPERATOR);
      }
    }
    layout.evaluation().forEach(entry -> omit(entry, OmissionReason.EVALUATION));
    var all = new ArrayList<Pieces>();
    byStem.values().forEach(uses -> all.addAll(sort(uses)));
    all.sort(Comparator.comparing(Pieces::first, TensorEntry.ORDER));
    all.forEach(each -> tensors.put(each.name(), each));
  }

  /** The tensors by name, in the order of their first pieces. */
  Map<String, Pieces> tensors() {
    return tensors;
  }

  /** The tensors that are not pieces of anything. */
  List<LogicalTensor> omitted() {
    return omitted;
  }

  private void omit(TensorEntry entry, OmissionReason why) {
    omitted.add(LogicalTensor.leftOut(entry.name(), List.of(entry), why.reason));
  }

  /** Dividing a batch adds operators to all but the model's own forward code. */
  private static boolean isJoinable(Provenance provenance) {
    return !provenance.isOperator()
        || (provenance.phase() == OperatorPhase.FORWARD && provenance.module() != null);
  }

  private List<Pieces> sort(List<Use> uses) {
    var distinct = new HashMap<Integer, TreeSet<Long>>();
    uses.forEach(use -> distinct.computeIfAbsent(use.rank(), _ -> new TreeSet<>()).add(use.number));
    var numbers = new HashMap<Integer, List<Long>>();
    distinct.forEach((rank, own) -> numbers.put(rank, List.copyOf(own)));
    boolean isLoss = uses.getFirst().entry.provenance().role() == TensorRole.LOSS;
    boolean spansPasses =
        !isLoss
            && numbers.entrySet().stream()
                .anyMatch(own -> own.getValue().size() % layout.passesOf(own.getKey()) != 0);
    var callCounts = new TreeSet<Integer>();
    var byName = new LinkedHashMap<String, Map<PieceIndex, List<TensorEntry>>>();
    for (Use use : uses) {
      List<Long> own = Objects.requireNonNull(numbers.get(use.rank()));
      // All of a step's losses add up to one, however they are spread over its passes.
      int calls = isLoss ? 1 : own.size() / (spansPasses ? 1 : layout.passesOf(use.rank()));
      int index = Collections.binarySearch(own, use.number);
      callCounts.add(calls);
      byName
          .computeIfAbsent(nameOf(use, index % calls + 1), _ -> new TreeMap<>(PieceIndex.ORDER))
          .computeIfAbsent(
              new PieceIndex(layout.batchIndexOf(use.rank()), index / calls),
              _ -> new ArrayList<>())
          .add(use.entry);
    }
    int calls = callCounts.size() == 1 ? callCounts.first() : Pieces.IRREGULAR;
    var sorted = new ArrayList<Pieces>();
    byName.forEach(
        (name, pieces) -> {
          pieces.values().forEach(peers -> peers.sort(Comparator.comparingInt(StepLayout::rankOf)));
          sorted.add(new Pieces(name, List.copyOf(pieces.values()), calls, spansPasses));
        });
    return sorted;
  }

  private static Use useOf(TensorEntry entry) {
    Matcher lossInput = LOSS_INPUT.matcher(entry.name());
    if (entry.provenance().isState() && lossInput.matches()) {
      return new Use(entry, lossInput.group(1), Long.parseLong(lossInput.group(2)));
    }
    String name = isGradient(entry) ? TensorNames.baseOf(entry.name()) : entry.name();
    return new Use(entry, TensorNames.withoutLastCounter(name), UniqueNames.counterOf(name));
  }

  private static String nameOf(Use use, int call) {
    if (use.entry.provenance().isState() && use.stem.endsWith(".")) {
      return use.stem + call;
    }
    String name = TensorNames.numbered(use.stem, call);
    return isGradient(use.entry)
        ? TensorNames.gradientOf(name, UniqueNames.counterOf(use.entry.name()))
        : name;
  }

  private static boolean isGradient(TensorEntry entry) {
    return entry.provenance().role() == TensorRole.OUTPUT_GRADIENT;
  }
}
