package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.VectorClock;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Compares one access with histories: collects the uses that it conflicts with and does not follow,
 * and drops the uses that no longer matter. One instance serves every access in turn.
 *
 * <p>A write <em>supersedes</em> a use that it follows and wholly contains, since whatever would
 * race with that use races with the write too.
 */
final class ConflictScan {

  private static final int SHORT_SEARCH = 64;

  final List<Conflict> conflicts = new ArrayList<>();

  private final EpochTable timeline;
  private final AccessHistory.Tally tally;
  private final ConflictLimit limit;

  private @Nullable TrackedBuffer buffer;
  private CausalPast frontier;
  private int access;
  private @Nullable VectorClock clock;
  private @Nullable VectorClock lastWitness;
  private @Nullable VectorClock lastRefinement;

  private long first;
  private long last;
  private long toOffset;
  private int tree;
  private boolean supersedes;
  private int harmless;

  ConflictScan(EpochTable timeline, AccessHistory.Tally tally, ConflictLimit limit) {
    this.limit = limit;
    this.timeline = timeline;
    this.tally = tally;
    frontier = new CausalPast(timeline);
  }

  /** Starts on an access that belongs in the tree {@code kind}, and follows {@code after}. */
  void begin(TrackedBuffer accessed, CausalPast after, int kind) {
    buffer = accessed;
    frontier = after;
    access = kind;
    if (clock != null) {
      clock = null;
      lastWitness = null;
      lastRefinement = null;
    }
    if (!conflicts.isEmpty()) {
      conflicts.clear();
    }
  }

  /**
   * Searches a range of one history.
   *
   * @param shift what turns the history's coordinates into offsets in the accessed buffer
   * @param replaceable whether this access's record will last as long as the uses there matter
   */
  void through(AccessHistory history, long from, long to, long shift, boolean replaceable) {
    first = from;
    last = to;
    toOffset = shift;
    boolean write = AccessHistory.writes(access);
    for (int each = write ? 0 : AccessHistory.WRITE;
        each < AccessHistory.TREES;
        each += write ? 1 : 2) {
      AccessRecord root = history.trees[each];
      if (root != null) {
        tree = each;
        supersedes = replaceable && AccessHistory.outranks(access, each);
        harmless = 0;
        limit.startSearch();
        long before = tally.uses;
        root = sweep(root);
        if (tally.uses != before) {
          history.trees[each] = root;
        }
      }
    }
  }

  /** Whether the access follows every use in a range, as far as a short search can tell. */
  boolean followsAll(AccessHistory history, long from, long to) {
    harmless = 0;
    for (AccessRecord root : history.trees) {
      if (!followsAll(root, from, to)) {
        return false;
      }
    }
    return true;
  }

  private boolean followsAll(@Nullable AccessRecord node, long from, long to) {
    if (node == null || node.reach < from) {
      return true;
    }
    if (node.overlaps(from, to)
        && (++harmless > SHORT_SEARCH || !frontier.plainlyCovers(node.slot, node.epoch))) {
      return false;
    }
    return followsAll(node.left, from, to) && (node.first > to || followsAll(node.right, from, to));
  }

  private @Nullable AccessRecord sweep(AccessRecord node) {
    if (node.reach < first
        || limit.isReached()
        || (harmless >= timeline.longSearch() && followsAll(node))) {
      return node;
    }
    long before = tally.uses;
    AccessRecord left = node.left == null ? null : sweep(node.left);
    AccessRecord right = node.right == null || node.first > last ? node.right : sweep(node.right);
    if (node.overlaps(first, last) && isSpent(node)) {
      tally.uses--;
      return IntervalNode.concat(left, right);
    }
    if (tally.uses != before) {
      node.link(left, right);
    }
    return node;
  }

  private boolean isSpent(AccessRecord use) {
    if (!frontier.covers(use.slot, use.epoch)) {
      limit.add(
          Objects.requireNonNull(buffer),
          AccessHistory.writes(access) ? "write" : "read",
          Conflict.with(
              use.command,
              use.buffer,
              tree,
              Math.max(first, use.first) + toOffset,
              Math.min(last, use.last) + toOffset),
          conflicts);
      return false;
    }
    if ((supersedes && first <= use.first && use.last <= last)
        || timeline.isComplete(use.slot, use.epoch)) {
      return true;
    }
    harmless++;
    return false;
  }

  /** Keeps 100,000 reads that each follow the same 100,000 writes from costing their product. */
  private boolean followsAll(@Nullable AccessRecord node) {
    if (node == null) {
      return true;
    }
    if (clock == null) {
      clock = frontier.toClock();
    }
    VectorClock now = clock;
    VectorClock witness = node.witness;
    if (witness != null && timeline.covers(now, witness)) {
      return true;
    }
    if (!frontier.covers(node.slot, node.epoch)
        || !followsAll(node.left)
        || !followsAll(node.right)) {
      return false;
    }
    node.witness = witness == null ? now : refine(witness, now);
    return true;
  }

  /** Both cover the subtree, so what they share does too, and more commands will cover that. */
  private VectorClock refine(VectorClock witness, VectorClock now) {
    if (witness != lastWitness || lastRefinement == null) {
      lastWitness = witness;
      lastRefinement = timeline.meet(witness, now);
    }
    return lastRefinement;
  }
}
