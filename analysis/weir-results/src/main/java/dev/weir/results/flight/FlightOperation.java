package dev.weir.results.flight;

import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.Operand;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a call does, and where it is made. A job repeats a few of these, so they are shared. Only
 * operands that a backend records faithfully are kept.
 *
 * @param route for a send or a receive, its two ends
 */
record FlightOperation(
    String group,
    Kind kind,
    String name,
    @Nullable Route route,
    List<Operand> inputs,
    List<Operand> outputs,
    List<String> site) {
  /** The name of a collective whose entry has no title. */
  static final String UNNAMED = "collective";

  private static final Pattern TRANSFER =
      Pattern.compile("(send|recv) ([0-9]{1,9})(?:->|<-)([0-9]{1,9})");

  /** The two ends of a send or a receive, as indices in the group. */
  record Route(int self, int peer) {}

  /** The send or the receive of an entry, or null if its title does not give both ends. */
  static @Nullable FlightOperation ofTransfer(FlightEntry entry) {
    Matcher title = TRANSFER.matcher(entry.operation());
    if (!title.matches()) {
      return null;
    }
    boolean sends = title.group(1).equals("send");
    List<Operand> tensor = entry.inputs().isEmpty() ? entry.outputs() : entry.inputs();
    return new FlightOperation(
        entry.group(),
        sends ? Kind.SEND : Kind.RECEIVE,
        title.group(1),
        new Route(Integer.parseInt(title.group(2)), Integer.parseInt(title.group(3))),
        sends ? tensor : List.of(),
        sends ? List.of() : tensor,
        entry.site());
  }

  /**
   * The collective of some entries that share a sequence number.
   *
   * @param end the entry that ends their batch, if there is one
   */
  static FlightOperation ofCollective(List<FlightEntry> parts, @Nullable FlightEntry end) {
    FlightEntry first = parts.getFirst();
    List<Operand> inputs = parts.stream().flatMap(part -> part.inputs().stream()).toList();
    List<Operand> outputs = parts.stream().flatMap(part -> part.outputs().stream()).toList();
    // NCCL runs an uneven all-gather or reduce-scatter as one broadcast or reduce for each member.
    if (end != null && end.operation().startsWith("ALLGATHER")) {
      return of(first, Kind.ALL_GATHER, List.of(), outputs);
    }
    if (end != null && end.operation().startsWith("REDUCE_SCATTER")) {
      return of(first, Kind.REDUCE_SCATTER, inputs, List.of());
    }
    Kind kind = kindOf(first.operation());
    if (parts.stream().anyMatch(part -> kindOf(part.operation()) != kind)) {
      return new FlightOperation(
          first.group(), Kind.OTHER, "coalesced", null, List.of(), List.of(), first.site());
    }
    boolean gloo = first.backend().equals("gloo");
    return switch (kind) {
      case ALL_REDUCE, BROADCAST, REDUCE, REDUCE_SCATTER, ALL_TO_ALL ->
          of(first, kind, inputs, outputs);
      // For several tensors, gloo records a buffer of its own as the output.
      case ALL_GATHER -> of(first, kind, inputs, gloo && inputs.size() > 1 ? List.of() : outputs);
      case GATHER -> of(first, kind, inputs, List.of());
      // NCCL records what a rank receives as the input.
      case SCATTER -> of(first, kind, List.of(), gloo || isReceivedOnly(first) ? outputs : inputs);
      case BARRIER, OTHER, SEND, RECEIVE, CREATE_GROUP -> of(first, kind, List.of(), List.of());
    };
  }

  /** Whether no member can complete it before all have entered it. */
  boolean needsAllMembers() {
    return switch (kind) {
      case ALL_REDUCE, ALL_GATHER, REDUCE_SCATTER, BARRIER -> true;
      default -> name.equals(UNNAMED);
    };
  }

  /** A copy without the operands whose sizes are judged by the number of members. */
  FlightOperation forUnknownGroupSize() {
    return switch (kind) {
      case ALL_GATHER -> withOperands(inputs, List.of());
      case REDUCE_SCATTER -> withOperands(List.of(), outputs);
      case ALL_TO_ALL -> withOperands(List.of(), List.of());
      default -> this;
    };
  }

  FlightOperation withOperands(List<Operand> newInputs, List<Operand> newOutputs) {
    return new FlightOperation(group, kind, name, route, newInputs, newOutputs, site);
  }

  /** Whether a scatter's one output is a real tensor, and not a placeholder or the root's list. */
  private static boolean isReceivedOnly(FlightEntry scatter) {
    return scatter.outputs().size() == 1 && scatter.outputs().getFirst().dtype() != null;
  }

  private static FlightOperation of(
      FlightEntry entry, Kind kind, List<Operand> inputs, List<Operand> outputs) {
    String name = kind == Kind.OTHER ? entry.operation() : kind.toString().replace('-', '_');
    return new FlightOperation(
        entry.group(), kind, name.isEmpty() ? UNNAMED : name, null, inputs, outputs, entry.site());
  }

  /** The backends have many spellings, such as {@code _all_gather_base} and {@code allreduce}. */
  private static Kind kindOf(String operation) {
    String name = operation.toLowerCase(Locale.ROOT).replace("_", "");
    if (name.endsWith("barrier")) {
      return Kind.BARRIER;
    }
    // REDUCE_SCATTER is declared before REDUCE, and so is tried first.
    for (Kind kind : Kind.values()) {
      if (!kind.isPointToPoint()
          && kind != Kind.CREATE_GROUP
          && name.startsWith(kind.toString().replace("-", ""))) {
        return kind;
      }
    }
    return Kind.OTHER;
  }
}
