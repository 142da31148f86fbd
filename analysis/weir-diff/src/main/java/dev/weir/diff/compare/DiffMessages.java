package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import dev.weir.dump.format.Provenance;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;

/** The sentences about a comparison, which a report and a failed assertion share. */
public final class DiffMessages {
  private static final MathContext THREE_DIGITS = new MathContext(3);
  private static final int MOST_INPUTS = 4;
  private static final int MOST_ITEMS = 10;
  private static final int MOST_ITEM_CHARS = 200;

  /** Something that happened to a tensor, and the frames at which it did. */
  public record Place(String what, List<String> site) {
    @Override
    public String toString() {
      return site.isEmpty() ? what : what + " at " + site.getFirst();
    }
  }

  private DiffMessages() {}

  /** The verdict, and where the two sides first part. */
  public static String headline(Comparison comparison) {
    if (comparison.verdict() == Verdict.INCONCLUSIVE) {
      return "inconclusive: %s that could hold tensors could not be compared; what was compared agrees (%s)"
          .formatted(
              count(comparison.doubts().size(), "item"), count(comparison.compared(), "tensor"));
    }
    if (comparison.first() == null) {
      long close = comparison.count(Verdict.CLOSE);
      return close == 0
          ? "identical: the values of " + count(comparison.compared(), "tensor") + " are equal"
          : "close: %s of %s not equal, and within tolerance"
              .formatted(
                  close, count(comparison.compared(), "tensor") + (close == 1 ? " is" : " are"));
    }
    Difference first = comparison.first().difference();
    return comparison.tensors().size() == 1
            && comparison.doubts().isEmpty()
            && first.place().step() == null
        ? "different: "
            + (first.name().equals(TensorFileContents.NAMELESS) ? "the tensor" : subject(first))
            + " is not as expected"
        : "different: the first divergence is " + subject(first);
  }

  /** What is wrong with one tensor. */
  public static List<String> details(Difference difference) {
    var lines = new ArrayList<String>();
    TensorEntry expected = difference.expected();
    TensorEntry actual = difference.actual();
    if (expected == null || actual == null) {
      return List.of(
          actual == null
              ? "it is missing: only the expected side has it"
              : "it is extra: only the actual side has it");
    }
    Optional.ofNullable(difference.outcome().reason()).ifPresent(lines::add);
    Difference.Figures figures = difference.outcome().figures();
    Difference.Worst worst = figures == null || figures.mismatched() == 0 ? null : figures.worst();
    if (figures != null && worst != null) {
      lines.add(
          "worst at %s%s: expected %s, actual %s"
              .formatted(
                  worst.index(),
                  worst.key() == null
                      ? ""
                      : " (key " + worst.key().text(expected.known().type()) + ")",
                  worst.expected().text(expected.known().type()),
                  worst.actual().text(actual.known().type())));
      lines.add(
          "%s of %s %s"
              .formatted(
                  String.format(Locale.ROOT, "%,d", figures.mismatched()),
                  count(figures.elements(), "element"),
                  figures.rtol() + figures.atol() == 0
                      ? "not equal"
                      : "beyond "
                          + number(figures.rtol())
                          + " * |expected| + "
                          + number(figures.atol())));
    }
    return lines;
  }

  /** Where a tensor was written and where it was dumped, as far as is known. */
  public static List<Place> places(Difference difference) {
    Provenance known = difference.witness().provenance();
    Provenance.Producer producer = known.producer();
    var places = new ArrayList<Place>();
    if (producer != null) {
      places.add(new Place("written by `" + producer.name() + "`", producer.site()));
    }
    if (!known.site().isEmpty() && (producer == null || !producer.site().equals(known.site()))) {
      places.add(new Place("dumped", known.site()));
    }
    return places;
  }

  /** Whether what it was made from still agreed. Files have no such thing to tell. */
  public static Optional<String> cause(Divergence first) {
    Provenance.Producer producer = first.producer();
    Verdict verdict = first.difference().verdict();
    if (producer == null || verdict != Verdict.DIFFERENT) {
      return first.difference().place().step() == null
          ? Optional.empty()
          : Optional.of(
              first.before() == 0
                  ? "nothing was dumped before it, so the runs may have parted earlier"
                  : "its inputs are not known; all that was dumped before it still agreed ("
                      + count(first.before(), "tensor")
                      + ")");
    }
    String inputs =
        first.inputs().stream()
                .limit(MOST_INPUTS)
                .map(input -> "`" + input.name() + "` " + input.verdict())
                .collect(Collectors.joining(", "))
            + (first.inputs().size() > MOST_INPUTS ? ", ..." : "");
    if (first.otherwise() != null) {
      return Optional.of(first.otherwise());
    }
    Boolean agreed = first.inputsAgreed();
    if (agreed == null) {
      return Optional.of(
          "%s of its inputs %s not dumped before it, so the cause may lie earlier%s"
              .formatted(
                  first.unseen(),
                  first.unseen() == 1 ? "was" : "were",
                  inputs.isEmpty() ? "" : "; the others still agreed: " + inputs));
    }
    if (!agreed) {
      return Optional.of("its inputs already differed: " + inputs);
    }
    boolean equal = first.inputs().stream().allMatch(input -> input.verdict() == Verdict.IDENTICAL);
    return Optional.of(
        (inputs.isEmpty() ? "it has no inputs" : "its inputs still agreed (" + inputs + ")")
            + ", so look at `"
            + producer.name()
            + "`"
            + (equal ? "" : ", which may also have magnified their round-off"));
  }

  /** The options with which a tensor would have been close. */
  public static Optional<String> passing(Difference difference) {
    Difference.Figures figures = difference.outcome().figures();
    return figures == null || figures.passingAtol() == null
        ? Optional.empty()
        : Optional.of(
            "--rtol "
                + number(figures.rtol(), MathContext.UNLIMITED)
                + " --atol "
                + number(figures.passingAtol()));
  }

  /** Three digits, or fewer. */
  public static String number(double value) {
    return number(value, THREE_DIGITS);
  }

  /** So many things, such as {@code 1 tensor} or {@code 1,024 elements}. */
  public static String count(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  static Optional<String> nanWarning(List<Difference> tensors) {
    return tensors.stream()
        .filter(each -> each.outcome().nan() != null)
        .findFirst()
        .map(
            first -> {
              List<Long> index = Objects.requireNonNull(first.outcome().nan());
              return "both sides have NaN, which first appears in "
                  + subject(first)
                  + (index.isEmpty() ? "" : ", at " + index)
                  + places(first).stream().findFirst().map(place -> ", " + place).orElse("");
            });
  }

  static Optional<String> firstOddity(List<Difference> tensors) {
    return tensors.stream()
        .filter(each -> each.outcome().warning() != null)
        .findFirst()
        .map(first -> subject(first) + ": " + first.outcome().warning());
  }

  static String rival(Difference difference) {
    return "another rank does other work, and may have parted as early, with "
        + subject(difference);
  }

  /** A coarse type's tolerance lets a real fault pass, and a later tensor is then named for it. */
  static String firstUnequal(Difference difference) {
    Difference.Figures figures = difference.outcome().figures();
    return "the runs part earlier, within tolerance, at "
        + subject(difference)
        + places(difference).stream().findFirst().map(place -> ", " + place).orElse("")
        + (figures == null ? "" : " (rel L2 " + number(figures.relativeL2()) + ")")
        + "; if they should round alike, look there, or use --exact";
  }

  /** A note for each of the first items that both sides have, with other values. */
  static List<String> changedItems(TensorSet expected, TensorSet actual) {
    var notes = new ArrayList<String>();
    String whose =
        expected.entries.stream().anyMatch(each -> each.place().step() != null)
            ? "the runs' item"
            : "the plain value";
    expected.items.forEach(
        (key, value) -> {
          String other = actual.items.getOrDefault(key, value);
          if (!other.equals(value)) {
            notes.add(
                "%s `%s` differs: expected %s, actual %s"
                    .formatted(whose, key, cut(value), cut(other)));
          }
        });
    if (notes.size() > MOST_ITEMS + 1) {
      int more = notes.size() - MOST_ITEMS;
      notes.subList(MOST_ITEMS, notes.size()).clear();
      notes.add(more + " more such values differ");
    }
    return notes;
  }

  private static String cut(String item) {
    return item.length() > MOST_ITEM_CHARS ? item.substring(0, MOST_ITEM_CHARS) + "..." : item;
  }

  /** A sentence to append, if a side has something that could hold the tensors which it lacks. */
  static String unreadIn(TensorSet side) {
    return side.unread.stream()
        .map(UnreadInput::of)
        .filter(UnreadInput::couldHoldTensors)
        .limit(MOST_ITEMS)
        .map(each -> ". In " + side.path + ", " + UnreadMessages.sentence(each))
        .collect(Collectors.joining());
  }

  static String sample(TensorSet side) {
    if (side.entries.isEmpty()) {
      return side.path + " has none that the filters choose";
    }
    TensorEntry first = side.entries.getFirst();
    return side.path + " starts with `" + first.name() + "`" + when(first.place());
  }

  private static String number(double value, MathContext digits) {
    if (!Double.isFinite(value)) {
      return Double.toString(value);
    }
    BigDecimal rounded = BigDecimal.valueOf(value).round(digits).stripTrailingZeros();
    int exponent = rounded.precision() - rounded.scale() - 1;
    return exponent >= -3 && exponent < 6
        ? rounded.toPlainString()
        : rounded.scaleByPowerOfTen(-exponent).toPlainString() + "e" + exponent;
  }

  /** Its name, step and rank. */
  public static String subject(Difference difference) {
    return "`" + difference.name() + "`" + when(difference.place());
  }

  static String when(TensorEntry.Place place) {
    return (place.step() == null ? "" : " at step " + place.step())
        + (place.rank() == null ? "" : " on rank " + place.rank());
  }
}
