package dev.weir.diff.compare;

import dev.weir.base.text.Units;
import dev.weir.diff.message.Listing;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The notes that say which pairs were inferred, and what {@code --common} set aside. */
final class PairingNotes {
  private PairingNotes() {}

  static List<String> of(List<Difference> aligned, boolean common) {
    List<Difference> tensors =
        aligned.stream().filter(each -> !isOperator(each) && !isState(each)).toList();
    var notes = new ArrayList<String>();
    renamed(tensors).forEach(notes::add);
    listing(
            "paired with their transposes: ",
            pairs(tensors, Inference.TRANSPOSED)
                .filter(each -> roleOf(each) == TensorRole.PARAMETER || roleOf(each) == null),
            each -> quoted(each.name()))
        .ifPresent(notes::add);
    listing(
            "paired with the rows of each head permuted, as llama.cpp stores them: ",
            pairs(tensors, Inference.PERMUTED_ROWS),
            each -> quoted(each.name()))
        .ifPresent(notes::add);
    listing(
            "paired although their shapes differ in axes of size 1: ",
            pairs(tensors, Inference.RESHAPED),
            each -> quoted(each.name()))
        .ifPresent(notes::add);
    listing(
            "paired with calls that have other numbers in the actual run: ",
            pairs(tensors, Inference.OTHER_CALL),
            PairingNotes::bothNames)
        .ifPresent(notes::add);
    cache(tensors).ifPresent(notes::add);
    operators(aligned).ifPresent(notes::add);
    if (common) {
      setAside(tensors).ifPresent(notes::add);
      listing(
              "--common set aside the masks that one run has as flags and the other as numbers: ",
              tensors.stream().filter(PairedSets::isMaskInTwoForms),
              each -> quoted(each.name()))
          .ifPresent(notes::add);
    }
    return notes;
  }

  private static Stream<String> renamed(List<Difference> tensors) {
    return Stream.of(
            listing(
                "paired modules that have other names, by their weights and their order: ",
                pairs(tensors, Inference.RENAMED).filter(PairingNotes::isOfRenamedModule),
                each ->
                    quoted(moduleOf(each.expected())) + " is " + quoted(moduleOf(each.actual()))),
            listing(
                "paired tensors that have other names: ",
                pairs(tensors, Inference.RENAMED).filter(each -> !isOfRenamedModule(each)),
                PairingNotes::bothNames))
        .flatMap(Optional::stream);
  }

  private static Optional<String> cache(List<Difference> tensors) {
    List<Difference> affected =
        tensors.stream()
            .filter(each -> each.inferences().contains(Inference.LAST_POSITIONS))
            .toList();
    long narrowed = affected.stream().filter(Difference::isPaired).count();
    long uncompared = (affected.size() - narrowed) / 2; // one for each run
    if (affected.isEmpty()) {
      return Optional.empty();
    }
    var parts = new ArrayList<String>();
    if (narrowed > 0) {
      parts.add(
          "only the last positions of %s were compared"
              .formatted(Units.groupedCount(narrowed, "tensor")));
    }
    if (uncompared > 0) {
      parts.add("%s could not be compared".formatted(Units.groupedCount(uncompared, "tensor")));
    }
    return Optional.of("one run uses a KV cache, so " + String.join(", and ", parts));
  }

  private static Optional<String> operators(List<Difference> aligned) {
    List<Difference> results = aligned.stream().filter(PairingNotes::isOperator).toList();
    long onlyExpected = results.stream().filter(each -> each.actual() == null).count();
    long onlyActual = results.stream().filter(each -> each.expected() == null).count();
    long paired = results.size() - onlyExpected - onlyActual;
    if (results.stream().allMatch(each -> each.inferences().contains(Inference.SAME_OPERATOR))) {
      return Optional.empty();
    }
    if (onlyExpected == results.size() || onlyActual == results.size()) {
      return Optional.of(
          "only the %s run has operators' results, so none was compared"
              .formatted(onlyActual == 0 ? "expected" : "actual"));
    }
    String note =
        "the runs' operators differ, and were aligned in " + Units.groupedCount(paired, "pair");
    return Optional.of(
        paired == results.size()
            ? note
            : "%s; that leaves %s in the expected run and %s in the actual run"
                .formatted(
                    note,
                    Units.groupedCount(onlyExpected, "result"),
                    Units.groupedCount(onlyActual, "result")));
  }

  private static Optional<String> setAside(List<Difference> tensors) {
    List<String> sides =
        Stream.of(
                oneSided("expected", tensors.stream().filter(each -> each.actual() == null)),
                oneSided("actual", tensors.stream().filter(each -> each.expected() == null)))
            .flatMap(Optional::stream)
            .toList();
    return sides.isEmpty()
        ? Optional.empty()
        : Optional.of("--common set aside " + String.join("; and ", sides));
  }

  private static Optional<String> oneSided(String side, Stream<Difference> unpaired) {
    List<Difference> all = unpaired.toList();
    return listing(
        "%s of the %s side: ".formatted(Units.groupedCount(all.size(), "tensor"), side),
        all.stream(),
        each -> quoted(each.name()));
  }

  private static Optional<String> listing(
      String lead, Stream<Difference> differences, Function<Difference, String> describe) {
    return Listing.of(lead, differences.map(describe));
  }

  private static Stream<Difference> pairs(List<Difference> tensors, Inference inference) {
    return tensors.stream()
        .filter(each -> each.isPaired() && each.inferences().contains(inference));
  }

  private static boolean isOfRenamedModule(Difference pair) {
    return !moduleOf(pair.expected()).isEmpty()
        && !moduleOf(pair.actual()).isEmpty()
        && !moduleOf(pair.expected()).equals(moduleOf(pair.actual()));
  }

  private static String bothNames(Difference pair) {
    return quoted(pair.name()) + " is " + quoted(Objects.requireNonNull(pair.actual()).name());
  }

  private static String moduleOf(@Nullable TensorEntry entry) {
    return entry == null ? "" : Objects.requireNonNullElse(entry.provenance().module(), "");
  }

  private static @Nullable TensorRole roleOf(Difference difference) {
    return difference.provenanceEntry().provenance().role();
  }

  private static boolean isOperator(Difference difference) {
    return roleOf(difference) == TensorRole.OPERATOR;
  }

  private static boolean isState(Difference difference) {
    return roleOf(difference) == TensorRole.STATE;
  }

  private static String quoted(String name) {
    return "`" + name + "`";
  }
}
