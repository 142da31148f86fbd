package dev.weir.diff.checkpoint;

import dev.weir.diff.file.ModelFormat;
import dev.weir.diff.file.TensorUse;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorOrigin;
import dev.weir.tensor.data.StoredTensor;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A tensor of one side, and what it has been paired with so far. */
final class Weight {
  /** What a pair rests on. Only a pair by content can be overruled. */
  enum Basis {
    NAME,
    PREFIX,
    RULE,
    CONTENT
  }

  final TensorEntry entry;

  /** Its name after {@code --rename}. */
  final WeightName name;

  final Set<WeightRole> roles;
  final @Nullable TensorOrigin origin;

  /** Whether {@code --exclude} names it. Then only names can pair it. */
  final boolean excluded;

  /** The tensors that have its values, but whose names show that they are not its counterpart. */
  final Set<Weight> refuted = new HashSet<>();

  @Nullable GridSample sample;

  private final List<Long> sizes;
  private final boolean generated;
  private @Nullable Weight partner;
  private @Nullable Basis basis;

  Weight(
      TensorEntry entry,
      WeightName name,
      Set<WeightRole> roles,
      @Nullable TensorOrigin origin,
      boolean excluded) {
    this.entry = entry;
    this.name = name;
    this.roles = roles;
    this.origin = origin;
    this.excluded = excluded;
    sizes =
        entry.isReadable()
            ? AxisOrder.squeezed(entry.numeric().shape()).stream().sorted().toList()
            : List.of();
    generated = WeightName.looksGenerated(name.text());
  }

  /** Pairs two tensors, and frees their earlier partners. */
  void pairWith(Weight other, Basis why) {
    unpair();
    other.unpair();
    partner = other;
    other.partner = this;
    basis = why;
    other.basis = why;
  }

  void unpair() {
    if (partner != null) {
      partner.partner = null;
      partner.basis = null;
    }
    partner = null;
    basis = null;
  }

  /** Undoes a pair by content for good. */
  void refute() {
    if (partner != null) {
      refuted.add(partner);
      partner.refuted.add(this);
    }
    unpair();
  }

  boolean isFree() {
    return partner == null;
  }

  boolean isPairedBy(Basis wanted) {
    return basis == wanted;
  }

  /** Its counterpart, which it must have. */
  Weight partner() {
    return Objects.requireNonNull(partner);
  }

  /** Its values, which must be readable. */
  StoredTensor values() {
    return ((TensorEntry.Elements) entry.content()).values();
  }

  /** Its sample, which must have been taken. */
  GridSample sample() {
    return Objects.requireNonNull(sample);
  }

  /** The sizes of its axes that are longer than 1, sorted, so that every layout has the same. */
  List<Long> sizes() {
    return sizes;
  }

  /** Its sizes, and whether it holds integers. It must be readable. */
  List<Object> form() {
    return List.of(sizes, values().type().isIntegral());
  }

  boolean isGraphConstant() {
    return entry.content() instanceof TensorEntry.Elements elements
        && elements.use() instanceof TensorUse.Constant;
  }

  ModelFormat format() {
    return origin == null ? ModelFormat.OTHER : origin.format();
  }

  boolean isOnnx() {
    return format() == ModelFormat.ONNX;
  }

  boolean isGguf() {
    return format() == ModelFormat.GGUF;
  }

  /** Whether its name is made up, so that at most its graph says which weight it is. */
  boolean isAnonymous() {
    return isOnnx() && (generated || isGraphConstant());
  }

  /** Whether it is known to be part of a model, and not a result that a program has saved. */
  boolean isParameter() {
    return isOnnx() || isGguf() || name.namesParameter();
  }

  /** Whether its framework may store a matrix as the transpose of PyTorch's. */
  boolean mayBeTransposed() {
    return isOnnx() || WeightName.namesKernel(entry.name());
  }

  boolean isInFileOf(Weight other) {
    return origin != null && other.origin != null && origin.file().equals(other.origin.file());
  }
}
