package dev.weir.diff.logical;

import dev.weir.base.rank.RankFormat;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Names the mistakes in how the ranks of one run share the batch.
 *
 * @param own the suspect in that run
 * @param reference the suspect in the other run
 */
record DataCauses(LogicalRun run, LogicalRun other, TensorEntry own, TensorEntry reference) {
  Optional<String> find(MergedTensor suspect, List<Integer> blamed) throws IOException {
    Optional<String> cause = sameData(suspect);
    return cause.isPresent() ? cause : otherData(suspect, blamed).or(() -> unequalPasses(suspect));
  }

  /** Looks at the suspect if it is data, and else at a first input that could not be joined. */
  private Optional<String> sameData(MergedTensor suspect) throws IOException {
    boolean isData = isData();
    MergedTensor input = isData ? suspect : firstInput(run, Distribution.stepOf(own));
    MergedTensor whole =
        isData ? other.behind(reference) : firstInput(other, Distribution.stepOf(reference));
    if (input == null || whole == null || !(isData || input.isLeftOut())) {
      return Optional.empty();
    }
    Map<List<Fingerprint>, List<Integer>> groups = ranksByData(input);
    if (lengthOf(groups) >= lengthOf(ranksByData(whole))) {
      return Optional.empty();
    }
    return groups.values().stream()
        .max(Comparator.comparingInt(List::size))
        .filter(ranks -> ranks.size() > 1)
        .map(
            ranks ->
                "in %s, %s got the same data in `%s`, where each should get its own part of the batch; give each rank its own samples, as a `DistributedSampler` does"
                    .formatted(run.title, RankFormat.format(ranks), input.name()));
  }

  private Optional<String> otherData(MergedTensor suspect, List<Integer> blamed)
      throws IOException {
    return isData()
            && blamed.isEmpty()
            && own.numeric().shape().equals(reference.numeric().shape())
            && ranksByData(suspect).size() > 1
        ? Optional.of(
            "in %s, the ranks' rows do not make up the other run's batch; check that every sampler has the same seed and epoch"
                .formatted(run.title))
        : Optional.empty();
  }

  private Optional<String> unequalPasses(MergedTensor loss) {
    if (own.provenance().role() != TensorRole.LOSS) {
      return Optional.empty();
    }
    var passes = new TreeMap<Integer, Integer>();
    loss.tensor().parts().forEach(part -> passes.merge(Distribution.rankOf(part), 1, Integer::sum));
    int most = Collections.max(passes.values());
    passes.values().removeIf(count -> count == most);
    return passes.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "in %s, `backward` is called fewer than %d times on %s, unlike on the other ranks, so a micro-batch may be lost"
                .formatted(run.title, most, RankFormat.format(List.copyOf(passes.keySet()))));
  }

  private boolean isData() {
    return own.provenance().role() == TensorRole.INPUT && "".equals(own.provenance().module());
  }

  private static @Nullable MergedTensor firstInput(LogicalRun run, int step) {
    return run.tensors.stream()
        .filter(each -> each.step() == step && !StageNames.infersShapes(each.anchor()))
        .filter(each -> each.anchor().provenance().role() == TensorRole.INPUT)
        .findFirst()
        .orElse(null);
  }

  /** Groups the ranks whose pieces of a tensor are equal, in all their passes. */
  private static Map<List<Fingerprint>, List<Integer>> ranksByData(MergedTensor tensor)
      throws IOException {
    var pieces = new TreeMap<Integer, List<Fingerprint>>();
    for (TensorEntry part : tensor.tensor().parts()) {
      pieces
          .computeIfAbsent(Distribution.rankOf(part), _ -> new ArrayList<>())
          .add(Fingerprint.of(part.numeric()));
    }
    var groups = new LinkedHashMap<List<Fingerprint>, List<Integer>>();
    pieces.forEach((rank, data) -> groups.computeIfAbsent(data, _ -> new ArrayList<>()).add(rank));
    return groups;
  }

  private static long lengthOf(Map<List<Fingerprint>, List<Integer>> groups) {
    return groups.keySet().stream()
        .flatMap(List::stream)
        .mapToLong(each -> Shapes.length(each.shape()))
        .sum();
  }
}
