package dev.weir.diff.join;

import dev.weir.diff.join.BatchFinder.Batch;
import dev.weir.diff.join.JoinedPair.Joined;
import dev.weir.diff.join.JoinedPair.LeftOut;
import dev.weir.diff.join.PeerJoin.Kind;
import dev.weir.diff.numerics.PairSample;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.DifferenceEstimate;
import java.io.IOException;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins one tensor of both runs. It lists the ways in which each run's pieces can be joined, and
 * keeps those that give both runs the same shape. If several do, as for a flattened axis, it takes
 * the one whose values agree best. Every way but the last resort keeps all the elements, so a fault
 * cannot be chosen away. Thread-safe.
 *
 * @param batch null if the rows of the pieces are not known
 */
record TensorJoiner(@Nullable Batch batch) {
  /** No other way to join a tensor needs to be tried once it is this near. */
  private static final double SAME = 1e-4;

  /** Partial sums are believed if they add up to within this distance. */
  private static final double NEAR = 0.05;

  /** How many times nearer a less likely way must be, so that round-off does not decide. */
  private static final double MARGIN = 2;

  /**
   * Joins the pieces along the batch, or else takes them as having no batch axis.
   *
   * @param mayHaveRows false for the gradient of an output that has no batch axis
   * @param mustHaveRows true for the gradient of one that has
   */
  JoinedPair join(Pieces expected, Pieces actual, boolean mayHaveRows, boolean mustHaveRows)
      throws IOException {
    List<PeerJoin> own = PeerJoin.of(expected);
    List<PeerJoin> other = PeerJoin.of(actual);
    Map<Kind, List<Joined>> ways = new EnumMap<>(Kind.class);
    for (PeerJoin one : own) {
      for (PeerJoin two : other) {
        Kind kind = one.kind().compareTo(two.kind()) > 0 ? one.kind() : two.kind();
        List<Joined> found =
            ways.computeIfAbsent(kind == Kind.SLICES ? Kind.WHOLE : kind, _ -> new ArrayList<>());
        Joined shared =
            mustHaveRows ? null : withoutRows(one.blocks(), two.blocks(), expected.isGradient());
        if (shared != null) {
          found.add(shared);
        }
        List<Joined> byRows = mayHaveRows ? byRows(one.blocks(), two.blocks()) : List.of();
        // The worst replica is chosen later, and must not be one whose rows are joined wrongly.
        found.addAll(
            kind == Kind.ONE_REPLICA ? Stream.ofNullable(nearest(byRows)).toList() : byRows);
      }
    }
    Joined chosen = choose(ways, expected.isGradient());
    if (chosen != null
        && chosen.byRows()
        && expected.role() == TensorRole.INPUT
        && PieceIndices.areRelative(chosen, own.getFirst().blocks(), other.getFirst().blocks())) {
      return new LeftOut(OmissionReason.RELATIVE);
    }
    return chosen != null ? chosen : new LeftOut(whyNot(expected, own, other));
  }

  /**
   * Joins a tensor that has no namesake, for the aligner to pair. Only its own shapes can show its
   * batch axis then.
   */
  static @Nullable TensorBlock joinAlone(Pieces tensor, @Nullable BatchRows rows)
      throws IOException {
    List<PeerJoin> joins = PeerJoin.of(tensor);
    if (tensor.spansPasses() || joins.isEmpty() || joins.getFirst().kind() != Kind.WHOLE) {
      return null;
    }
    List<TensorBlock> blocks = joins.getFirst().blocks();
    if (blocks.size() == 1 && (rows == null || rows.isInOrder())) {
      return blocks.getFirst();
    }
    if (rows == null || !blocks.getFirst().hasElements()) {
      return null;
    }
    int[] axes =
        IntStream.range(0, blocks.getFirst().shape().size())
            .filter(axis -> rows.indicesPerRow(blocks, axis) == 1)
            .toArray();
    return axes.length == 1 && (blocks.size() == 1 || !TensorBlock.areEqual(blocks))
        ? rows.join(blocks, axes[0], 1)
        : null;
  }

  /** A tensor with no batch axis is equal in all pieces, and its gradient is the sum of theirs. */
  private static @Nullable Joined withoutRows(
      List<TensorBlock> expected, List<TensorBlock> actual, boolean isGradient) throws IOException {
    if (!expected.getFirst().shape().equals(actual.getFirst().shape())) {
      return null;
    }
    if (isGradient) {
      return canAdd(expected) && canAdd(actual)
          ? new Joined(TensorBlock.sum(expected), TensorBlock.sum(actual), false)
          : null;
    }
    if (!TensorBlock.areEqual(expected) || !TensorBlock.areEqual(actual)) {
      return null;
    }
    // One number may be a count of the piece's rows.
    boolean mayCountRows =
        expected.size() != actual.size()
            && expected.getFirst().length() == 1
            && !TensorBlock.areEqual(List.of(expected.getFirst(), actual.getFirst()));
    return mayCountRows ? null : new Joined(expected.getFirst(), actual.getFirst(), false);
  }

  private static boolean canAdd(List<TensorBlock> blocks) {
    return blocks.size() == 1 || (TensorBlock.areAlike(blocks) && blocks.getFirst().hasElements());
  }

  private List<Joined> byRows(List<TensorBlock> expected, List<TensorBlock> actual) {
    var ways = new ArrayList<Joined>();
    if (batch == null || !expected.getFirst().hasElements() || !actual.getFirst().hasElements()) {
      return ways;
    }
    List<Long> shape = expected.getFirst().shape();
    for (int axis = 0; axis < shape.size(); axis++) {
      long perRow = batch.expected().indicesPerRow(expected, axis);
      if (perRow == 0
          || perRow != batch.actual().indicesPerRow(actual, axis)
          || !TensorBlock.with(actual.getFirst().shape(), axis, shape.get(axis)).equals(shape)) {
        continue;
      }
      for (long leading : BatchRows.leadingSizes(perRow)) {
        ways.add(
            new Joined(
                batch.expected().join(expected, axis, leading),
                batch.actual().join(actual, axis, leading),
                true));
        if (batch.dividedAlike() && expected.size() == actual.size()) {
          return ways;
        }
      }
    }
    return ways;
  }

  private static @Nullable Joined choose(Map<Kind, List<Joined>> ways, boolean isGradient)
      throws IOException {
    Joined whole = nearest(ways.getOrDefault(Kind.WHOLE, List.of()));
    if (whole != null) {
      return whole;
    }
    Joined sum = nearest(ways.getOrDefault(Kind.PARTIAL_SUMS, List.of()));
    List<Joined> replicas = ways.getOrDefault(Kind.ONE_REPLICA, List.of());
    if (sum != null && agrees(sum) && !areNear(replicas)) {
      return sum;
    }
    // Replicas that ought to be equal are as wrong as the worst of them.
    Joined worst = null;
    double most = -1;
    for (Joined replica : replicas) {
      double error = isGradient ? distance(replica) : error(replica);
      if (worst == null || error > most) {
        most = error;
        worst = replica;
      }
    }
    return worst;
  }

  /** Unlike the distance, this sees a factor, and the elements that a sample lacks. */
  private static double error(Joined pair) throws IOException {
    return DifferenceEstimate.of(
            pair.expected().summary(), pair.actual().summary(), pair.expected().length())
        .map(DifferenceEstimate::norm)
        .orElse(Double.POSITIVE_INFINITY);
  }

  /** The distance leaves out a factor, so the sum of nearly equal replicas is near too. */
  private static boolean areNear(List<Joined> replicas) throws IOException {
    return !replicas.isEmpty() && agrees(replicas.getFirst());
  }

  private static @Nullable Joined nearest(List<Joined> ways) throws IOException {
    if (ways.size() <= 1) {
      return ways.isEmpty() ? null : ways.getFirst();
    }
    Joined best = ways.getFirst();
    double least = distance(best);
    for (int i = 1; i < ways.size() && least > SAME; i++) {
      double distance = distance(ways.get(i));
      if (MARGIN * distance < least) {
        least = distance;
        best = ways.get(i);
      }
    }
    return best;
  }

  /** Whether the runs' values are about the same, but for a factor. */
  static boolean agrees(Joined pair) throws IOException {
    return distance(pair) < NEAR;
  }

  /** The sine of the angle between the runs' values, since their scales are not settled yet. */
  private static double distance(Joined pair) throws IOException {
    if (!pair.expected().hasElements() || !pair.actual().hasElements()) {
      return 0;
    }
    PairSample sample = PairSample.of(pair.expected().values(), pair.actual().values());
    double along = 0;
    double expected = 0;
    double actual = 0;
    for (int i = 0; i < sample.length(); i++) {
      double one = saturate(sample.expected()[i]);
      double other = saturate(sample.actual()[i]);
      along += one * other;
      expected += one * one;
      actual += other * other;
    }
    if (expected == 0 || actual == 0) {
      return expected == actual ? 0 : 1;
    }
    return Math.sqrt(Math.max(0, 1 - along / expected * (along / actual)));
  }

  /** Where a mask has its infinities shows the order of its rows too. */
  private static double saturate(double value) {
    return Double.isNaN(value) ? 0 : Math.clamp(value, -Float.MAX_VALUE, Float.MAX_VALUE);
  }

  private OmissionReason whyNot(Pieces expected, List<PeerJoin> own, List<PeerJoin> other) {
    List<TensorBlock> blocks =
        Stream.of(own, other)
            .flatMap(each -> each.stream().limit(1))
            .flatMap(each -> each.blocks().stream())
            .toList();
    if (!expected.first().isReadable() || !blocks.stream().allMatch(TensorBlock::hasElements)) {
      return OmissionReason.STATISTICS;
    }
    if (own.isEmpty() || other.isEmpty()) {
      return OmissionReason.SHARDS;
    }
    if (blocks.stream().map(TensorBlock::shape).distinct().count() == 1) {
      return OmissionReason.PER_PIECE;
    }
    boolean addsUp = BatchFinder.addsUp(own.getFirst().blocks(), other.getFirst().blocks());
    return batch == null && addsUp ? OmissionReason.ORDER : OmissionReason.SIZES;
  }
}
