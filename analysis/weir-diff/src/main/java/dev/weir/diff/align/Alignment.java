package dev.weir.diff.align;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The links between the tensors of two sets. A tensor has at most one. Not thread-safe. */
public final class Alignment {
  private final IdentityHashMap<TensorEntry, Link> byExpected = new IdentityHashMap<>();
  private final IdentityHashMap<TensorEntry, Link> byActual = new IdentityHashMap<>();
  private final IdentityHashMap<TensorEntry, Inference> setAside = new IdentityHashMap<>();

  /** Creates an alignment with no links. */
  public Alignment() {}

  /** Creates an alignment with the links of another. */
  public Alignment(Alignment original) {
    byExpected.putAll(original.byExpected);
    byActual.putAll(original.byActual);
  }

  /** The link of a tensor of the expected set. */
  public @Nullable Link ofExpected(TensorEntry entry) {
    return byExpected.get(entry);
  }

  /** The link of a tensor of the actual set. */
  public @Nullable Link ofActual(TensorEntry entry) {
    return byActual.get(entry);
  }

  /** All the links, in no order. */
  public Collection<Link> links() {
    return Collections.unmodifiableCollection(byExpected.values());
  }

  /** Why a tensor has no link although the other set has its name; empty for any other tensor. */
  public Set<Inference> whySetAside(TensorEntry entry) {
    Inference reason = setAside.get(entry);
    return reason == null ? Set.of() : Set.of(reason);
  }

  /** Adds a link, in place of those that its tensors had. */
  public void add(Link link) {
    remove(ofExpected(link.expected()));
    remove(ofActual(link.actual()));
    byExpected.put(link.expected(), link);
    byActual.put(link.actual(), link);
  }

  /** Like {@link #add}, but a pair by name stays as it is unless it needs a view. */
  void addUnlessLinked(Link link) {
    if (!areLinked(link.expected(), link.actual())
        || link.inferences().contains(Inference.TRANSPOSED)) {
      add(link);
    }
  }

  @SuppressWarnings("ReferenceEquality") // Entries are keys by identity: equality is slow.
  boolean areLinked(TensorEntry expected, TensorEntry actual) {
    Link link = ofExpected(expected);
    return link != null && link.actual() == actual;
  }

  void remove(@Nullable Link link) {
    if (link != null) {
      byExpected.remove(link.expected());
      byActual.remove(link.actual());
    }
  }

  /** Removes a link whose tensors are known not to be comparable. */
  void setAside(Link link, Inference reason) {
    remove(link);
    setAside.put(link.expected(), reason);
    setAside.put(link.actual(), reason);
  }
}
