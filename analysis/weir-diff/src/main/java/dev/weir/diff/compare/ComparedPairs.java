package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.align.Alignment;
import dev.weir.diff.align.Link;
import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.numerics.PairComparer;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.ShardedTensor;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Compares linked tensors, and keeps the results, so that each link is compared once. */
final class ComparedPairs {
  private final PairComparer comparer;
  private final @Nullable Pairing noise;
  private final IdentityHashMap<Link, List<Difference>> byLink = new IdentityHashMap<>();

  ComparedPairs(PairComparer comparer, @Nullable Pairing noise) {
    this.comparer = comparer;
    this.noise = noise;
  }

  /** The outcome of a link that has been compared, and is not sharded. */
  @Nullable Outcome outcomeOf(Link link) {
    List<Difference> found = byLink.get(link);
    return found == null || found.size() != 1 ? null : found.getFirst().outcome();
  }

  /** The differences of some of an alignment's pairs, in order. None may be unreadable. */
  List<Difference> compare(List<TensorPair> pairs, Alignment alignment) throws IOException {
    var pending = new ArrayList<TensorPair>();
    for (TensorPair pair : pairs) {
      Link link = linkOf(pair, alignment);
      if (link != null && !byLink.containsKey(link)) {
        pending.add(pair);
        if (link.expectedView().content() instanceof TensorEntry.Elements elements) {
          comparer.progress().expect(elements.values().length());
        }
      }
    }
    List<List<Difference>> results =
        comparer.executor().map(pending.size(), index -> compare(pending.get(index), alignment));
    for (int i = 0; i < pending.size(); i++) {
      byLink.put(linkOf(pending.get(i), alignment), results.get(i));
    }
    var differences = new ArrayList<Difference>(pairs.size());
    for (TensorPair pair : pairs) {
      List<Difference> compared = byLink.get(linkOf(pair, alignment));
      differences.addAll(compared == null ? List.of(unpaired(pair, alignment)) : compared);
    }
    return differences;
  }

  /** A sharded tensor gives a difference for each shard or replica, and any other gives one. */
  private List<Difference> compare(TensorPair pair, Alignment alignment) throws IOException {
    Link link = Objects.requireNonNull(linkOf(pair, alignment));
    TensorEntry expected = link.expectedView();
    TensorEntry actual = link.actualView();
    TensorEntry counterpart = noise == null ? null : noise.namesakeOf(link.expected());
    // The second good run is in the stored layout, and would be far from a view.
    boolean asStored = expected.content().equals(link.expected().content());
    TensorEntry usable =
        counterpart != null && counterpart.isReadable() && asStored ? counterpart : null;
    if (expected.content() instanceof ShardedTensor || actual.content() instanceof ShardedTensor) {
      return new ShardedComparer(comparer).compare(pair.position(), expected, actual, usable);
    }
    Outcome outcome = comparer.compare(expected, actual, ShardedComparer.firstReplica(usable));
    return List.of(new Difference(pair.position(), expected, actual, outcome, link.inferences()));
  }

  private static Difference unpaired(TensorPair pair, Alignment alignment) {
    return new Difference(
        pair.position(),
        ShardedComparer.firstReplica(pair.expected()),
        ShardedComparer.firstReplica(pair.actual()),
        Outcome.of(pair.actual() == null ? Verdict.MISSING : Verdict.EXTRA, null),
        alignment.whySetAside(pair.entry()));
  }

  private static @Nullable Link linkOf(TensorPair pair, Alignment alignment) {
    return pair.expected() == null ? null : alignment.ofExpected(pair.expected());
  }
}
