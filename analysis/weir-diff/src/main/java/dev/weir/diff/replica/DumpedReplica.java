package dev.weir.diff.replica;

import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** One rank's replica of a parameter in one step, with what the step did to it. */
record DumpedReplica(RankStep step, String name, ReplicaSet replicas) {
  /** Gradients and buffers may rightly differ between ranks, as under {@code no_sync}. */
  static boolean mustAgree(Provenance provenance) {
    return provenance.role() == TensorRole.PARAMETER || provenance.role() == TensorRole.UPDATED;
  }

  static @Nullable String storedChecksum(@Nullable Shard shard) {
    return shard == null || shard.placement() == null ? null : shard.placement().checksum();
  }

  int rank() {
    return step.rank();
  }

  /** The parameter as the step found it. */
  @Nullable TensorEntry before() {
    return step.tensors().get(name);
  }

  /** The parameter as the step's last update left it. */
  @Nullable TensorEntry after() {
    return step.last(name + ".updated");
  }

  /** The gradient that the last backward pass left. */
  @Nullable TensorEntry gradient() {
    return step.last(name + ".grad");
  }

  /** The gradient that the optimizer saw. */
  @Nullable TensorEntry appliedGradient() {
    TensorEntry applied = step.last(name + ".grad.applied");
    return applied == null ? gradient() : applied;
  }

  StepSetup.@Nullable ParameterSetup setup() {
    return step.setup().parameters().get(name);
  }

  /** The data-parallel group that this replica shares with another, if there is one. */
  Optional<Parallelism.DataGroup> dataGroupWith(DumpedReplica other) {
    TensorEntry entry = Objects.requireNonNull(before() == null ? after() : before());
    String module = Objects.requireNonNullElse(entry.provenance().module(), "");
    return step.setup().parallelism().data().stream()
        .filter(group -> group.ranks().containsAll(List.of(rank(), other.rank())))
        .filter(
            group -> group.module().isEmpty() || (module + ".").startsWith(group.module() + "."))
        .reduce((one, next) -> next.module().length() > one.module().length() ? next : one);
  }
}
