package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Difference.Outcome;
import dev.weir.diff.source.ShardedTensor;
import dev.weir.diff.source.ShardedTensor.Piece;
import dev.weir.diff.source.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Judges a tensor that is spread over ranks on either side. Where both are cut alike each part
 * meets its like, and otherwise each whole replica meets one of the other side's.
 */
final class ShardedComparer {
  /** Judges two entries that are not spread. */
  @FunctionalInterface
  interface Plain {
    Outcome judge(TensorEntry expected, TensorEntry actual, @Nullable TensorEntry noise)
        throws IOException;
  }

  private record Row(Piece expected, Piece actual, Difference difference) {}

  private final Plain plain;
  private final List<Row> rows = new ArrayList<>();

  ShardedComparer(Plain plain) {
    this.plain = plain;
  }

  /** An entry that stands for all of it, where it has no partner. */
  static @Nullable TensorEntry whole(@Nullable TensorEntry entry) {
    return entry == null ? null : piecesOf(entry, false).getFirst().entry();
  }

  List<Difference> judge(
      TensorEntry.Place place,
      TensorEntry expected,
      TensorEntry actual,
      @Nullable TensorEntry noise)
      throws IOException {
    boolean byParts = areCutAlike(expected, actual);
    List<Piece> wanted = piecesOf(expected, byParts);
    List<Piece> given = piecesOf(actual, byParts);
    List<Piece> good =
        noise == null || (byParts && !areCutAlike(expected, noise))
            ? List.of()
            : piecesOf(noise, byParts);
    for (int i = 0; i < Math.max(wanted.size(), given.size()); i++) {
      Piece one = wanted.get(i % wanted.size());
      Piece other = given.get(i % given.size());
      Outcome outcome =
          plain.judge(
              one.entry(),
              other.entry(),
              good.isEmpty() ? null : good.get(i % good.size()).entry());
      boolean blamesActual =
          !isIncomplete(one) && (isIncomplete(other) || partsOf(actual) >= partsOf(expected));
      Integer rank =
          blamesActual ? ownerOf(actual, other, outcome) : ownerOf(expected, one, outcome);
      rows.add(
          new Row(
              one,
              other,
              new Difference(
                  new TensorEntry.Place(place.step(), rank, place.order()),
                  one.entry(),
                  other.entry(),
                  outcome)));
    }
    checkReplicas(actual, true);
    checkReplicas(expected, false);
    return rows.stream().map(Row::difference).toList();
  }

  private void checkReplicas(TensorEntry entry, boolean actual) throws IOException {
    if (entry.content() instanceof ShardedTensor spread) {
      for (List<Integer> replicas : spread.replicaSets()) {
        checkReplicas(spread, replicas, actual);
      }
    }
  }

  /**
   * The odd ones are those outside the largest group; of equal groups, those that are wrong anyway.
   */
  private void checkReplicas(ShardedTensor spread, List<Integer> replicas, boolean actual)
      throws IOException {
    var groups = new ArrayList<List<Integer>>();
    var drifted = new ArrayList<Integer>();
    for (int device : replicas) {
      Verdict verdict = Verdict.DIFFERENT;
      for (int i = 0; i < groups.size() && verdict == Verdict.DIFFERENT; i++) {
        verdict =
            plain
                .judge(part(spread, groups.get(i).getFirst()), part(spread, device), null)
                .verdict();
        if (verdict != Verdict.DIFFERENT) {
          groups.get(i).add(device);
        }
      }
      if (verdict == Verdict.DIFFERENT) {
        groups.add(new ArrayList<>(List.of(device)));
      } else if (verdict == Verdict.CLOSE) {
        drifted.add(device);
      }
    }
    groups.sort(
        Comparator.<List<Integer>>comparingInt(group -> -group.size())
            .thenComparing(
                group -> !rows.get(rowOf(group.getFirst(), actual)).difference.verdict().agrees()));
    String run = actual ? "the actual run" : "the expected run";
    for (List<Integer> odd : groups.subList(1, groups.size())) {
      String reason =
          "its replicas disagree in %s: %s against %s"
              .formatted(run, spread.spell(odd), spread.spell(groups.getFirst()));
      odd.forEach(device -> amend(rowOf(device, actual), spread.rankOf(device), reason));
    }
    if (groups.size() == 1 && !drifted.isEmpty()) {
      int row = rowOf(drifted.getFirst(), actual);
      Difference old = rows.get(row).difference;
      replace(
          row,
          old.place(),
          old.outcome()
              .warning(
                  "its replicas are close but not equal in "
                      + run
                      + ", on "
                      + spread.spell(replicas)));
    }
  }

  private void amend(int row, int rank, String reason) {
    Difference old = rows.get(row).difference;
    if (old.outcome().reason() == null || !old.outcome().reason().startsWith("its replicas")) {
      replace(
          row,
          new TensorEntry.Place(old.place().step(), rank, old.place().order()),
          old.outcome().different(reason));
    }
  }

  private void replace(int row, TensorEntry.Place place, Outcome outcome) {
    Row old = rows.get(row);
    rows.set(
        row,
        new Row(
            old.expected,
            old.actual,
            new Difference(place, old.expected.entry(), old.actual.entry(), outcome)));
  }

  private int rowOf(int device, boolean actual) {
    for (int i = 0; i < rows.size(); i++) {
      if ((actual ? rows.get(i).actual : rows.get(i).expected).devices().contains(device)) {
        return i;
      }
    }
    return 0;
  }

  private static TensorEntry part(ShardedTensor spread, int device) {
    return Objects.requireNonNull(spread.parts.get(device));
  }

  /** A table's index is of the expected side's rows, which says nothing of the other's. */
  private static @Nullable Integer ownerOf(TensorEntry entry, Piece piece, Outcome outcome) {
    Difference.Worst worst =
        outcome.figures() == null || outcome.verdict().agrees() ? null : outcome.figures().worst();
    return entry.content() instanceof ShardedTensor spread
        ? spread.ownerOf(piece, worst == null || worst.key() != null ? null : worst.index())
        : entry.place().rank();
  }

  private static boolean isIncomplete(Piece piece) {
    return piece.entry().content() instanceof TensorEntry.Incomplete;
  }

  private static int partsOf(TensorEntry entry) {
    return entry.content() instanceof ShardedTensor spread ? spread.parts.size() : 0;
  }

  private static boolean areCutAlike(TensorEntry one, TensorEntry other) {
    return one.content() instanceof ShardedTensor first
        && other.content() instanceof ShardedTensor second
        && first.isCutLike(second);
  }

  private static List<Piece> piecesOf(TensorEntry entry, boolean byParts) {
    if (entry.content() instanceof ShardedTensor spread) {
      return byParts ? spread.eachPart() : spread.eachWhole();
    }
    return List.of(new Piece(entry, List.of()));
  }
}
