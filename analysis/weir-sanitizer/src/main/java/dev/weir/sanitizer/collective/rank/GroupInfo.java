package dev.weir.sanitizer.collective.rank;

import dev.weir.trace.RankEvent.GroupJoin;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** What the members of a process group agree on. Each group has one instance. */
public final class GroupInfo {
  private final @Nullable String world;
  private final String id;
  private final String label;
  private final List<Integer> ranks;
  private final Map<Integer, Integer> indexes = new HashMap<>();
  private final String backend;

  /** The group that a member's event describes. */
  public GroupInfo(GroupJoin join) {
    world = join.world();
    id = join.group();
    label = Objects.requireNonNullElse(join.name(), id);
    ranks = join.members();
    backend = Objects.requireNonNullElse(join.backend(), "");
    ranks.forEach(rank -> indexes.put(rank, indexes.size()));
  }

  /** Its job's {@code world} in traces. */
  public @Nullable String world() {
    return world;
  }

  /** Its {@code group} in traces. */
  public String id() {
    return id;
  }

  /** What people call it. */
  public String label() {
    return label;
  }

  /** Its members' global ranks, in the group's order. */
  public List<Integer> ranks() {
    return ranks;
  }

  /** How many members it has. */
  public int size() {
    return ranks.size();
  }

  /** A rank's place in the group's order, or -1 if it is no member. */
  public int indexOf(int rank) {
    return indexes.getOrDefault(rank, -1);
  }

  /** Whether gloo runs it, whose sends never complete before their receives have started. */
  public boolean isGloo() {
    return backend.equals("gloo");
  }

  /** Whether sends and receives pair by tag. NCCL and HCCL ignore tags. */
  public boolean hasTags() {
    return !backend.equals("nccl") && !backend.equals("hccl");
  }
}
