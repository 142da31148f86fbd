package dev.weir.diff.checkpoint;

import dev.weir.base.text.Units;
import dev.weir.diff.checkpoint.Weight.Basis;
import dev.weir.diff.message.Listing;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Collects the notes on how two files were paired. */
final class CheckpointNotes {
  /** More {@code --rename} options would not be read. A Llama in GGUF needs 12. */
  private static final int MAX_NEEDED_RULES = 24;

  /** The same, for pairs that count without them. */
  private static final int MAX_OPTIONAL_RULES = 4;

  final List<String> all = new ArrayList<>();

  /**
   * Adds the {@code --rename} that gives the pairs, if one does.
   *
   * @param needed whether some of the pairs will not count without it
   */
  void addRename(WeightSets weights, boolean needed) {
    if (weights.paired().stream().allMatch(CheckpointNotes::differsAtMostInSeparators)) {
      return;
    }
    // No rule leads to made-up names, and the next export has others.
    if (needed || weights.all().noneMatch(CheckpointNotes::isPairedUnderMadeUpName)) {
      String lead =
          needed
              ? "some unpaired tensors seem to have other names; to pair them, add "
              : "to pair these tensors by name, add ";
      Optional<String> options =
          RenameWriter.optionsFor(weights, needed ? MAX_NEEDED_RULES : MAX_OPTIONAL_RULES);
      if (options.isPresent() || needed) {
        all.add(lead + options.orElse("--common"));
      }
    }
  }

  void addTies(Map<Weight, Weight> ties) {
    Listing.of(
            "tied weights, which the other side stores once: ",
            ties.entrySet().stream()
                .map(tie -> quoted(tie.getKey()) + " is " + quoted(tie.getValue())))
        .ifPresent(all::add);
  }

  void addConstants(String side, List<Weight> constants) {
    Listing.of(
            "set aside %s that only the %s side's graph has: "
                .formatted(Units.groupedCount(constants.size(), "constant"), side),
            constants.stream().map(CheckpointNotes::quoted))
        .ifPresent(all::add);
  }

  void addBatchCounters(List<Weight> counters) {
    Listing.of(
            "set aside the counters of batch norms, which only PyTorch keeps: ",
            counters.stream().map(CheckpointNotes::quoted))
        .ifPresent(all::add);
  }

  /** Adds what may explain a difference, or hide one, among the selected tensors. */
  void addDoubts(List<Weight> expected, List<Weight> actual) {
    Listing.of(
            "tensors seem to be exchanged, since names and values disagree: ",
            expected.stream()
                .flatMap(
                    each ->
                        each.refuted.stream()
                            .filter(other -> hasValuesOf(each, other))
                            .map(other -> quoted(other) + " has the values of " + quoted(each))))
        .ifPresent(all::add);
    Listing.of(
            "unpaired weights whose names are made up: ",
            Stream.concat(expected.stream(), actual.stream())
                .filter(each -> each.isFree() && each.name.isDerived())
                .map(
                    each ->
                        "%s is in `%s`"
                            .formatted(quoted(each), String.join(".", each.name.module()))))
        .ifPresent(all::add);
    if (lacksBatchNorms(expected, actual) || lacksBatchNorms(actual, expected)) {
      all.add(
          "the export may have folded batch norms into the layers before them, which changes those layers' weights");
    }
    long anonymous =
        expected.stream()
            .filter(each -> each.isPairedBy(Basis.CONTENT))
            .filter(each -> each.isAnonymous() || each.partner().isAnonymous())
            .count();
    if (anonymous > 0) {
      all.add(
          "paired %s by shape and values alone, which cannot show a weight that the graph uses in the wrong place"
              .formatted(Units.groupedCount(anonymous, "tensor")));
    }
  }

  /** Adds what {@code --common} sets aside besides the training state that it is given for. */
  void addUncompared(List<Weight> expected, List<Weight> actual) {
    List<Weight> unpaired =
        Stream.concat(expected.stream(), actual.stream()).filter(Weight::isFree).toList();
    if (unpaired.stream().anyMatch(each -> each.name.namesTrainingState())) {
      Listing.of(
              "--common also set aside weights, which were not compared: ",
              unpaired.stream()
                  .filter(
                      each ->
                          each.isParameter()
                              && !each.name.namesTrainingState()
                              && !each.name.namesAverage())
                  .map(CheckpointNotes::quoted))
          .ifPresent(all::add);
    }
    if (hasUnpairedState(expected) && hasUnpairedState(actual)) {
      all.add(
          "both sides hold training state that could not be paired, and so was not compared; see --rename");
    }
  }

  private static boolean hasUnpairedState(List<Weight> side) {
    return side.stream().anyMatch(each -> each.isFree() && each.name.namesTrainingState());
  }

  private static boolean differsAtMostInSeparators(Weight weight) {
    return weight
        .name
        .text()
        .replace('/', '.')
        .equals(weight.partner().name.text().replace('/', '.'));
  }

  private static boolean isPairedUnderMadeUpName(Weight weight) {
    return weight.isAnonymous() && !weight.isFree() && !weight.isPairedBy(Basis.NAME);
  }

  private static boolean lacksBatchNorms(List<Weight> export, List<Weight> source) {
    return export.stream().anyMatch(Weight::isOnnx)
        && source.stream()
            .anyMatch(each -> each.isFree() && each.roles.contains(WeightRole.VARIANCE));
  }

  private static boolean hasValuesOf(Weight weight, Weight other) {
    return weight.sample != null
        && other.sample != null
        && weight.sample().isDistinctive()
        && weight.sample().isNear(other.sample());
  }

  private static String quoted(Weight weight) {
    return "`" + weight.entry.name() + "`";
  }
}
