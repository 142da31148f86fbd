package dev.weir.sanitizer.collective.rank;

import dev.weir.sanitizer.collective.result.CallArguments;
import dev.weir.sanitizer.collective.result.CallArguments.EqualTensors;
import dev.weir.trace.RankEvent.CollectiveEnter;
import dev.weir.trace.RankEvent.CollectiveEnter.Kind;
import dev.weir.trace.RankEvent.Operand;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The arguments of a call, and the parts of them that must agree with its peers' calls. Whatever is
 * null is unknown, and agrees with anything.
 *
 * @param dtype the element type that must agree
 * @param shape that of the one tensor which all ranks share, without its lengths of 1. A flat
 *     tensor has none, since it may be a view of any shape
 * @param sizes the element counts that must agree. Each kind's legal spellings give equal lists
 */
public record Signature(
    Kind kind,
    String name,
    @Nullable String module,
    @Nullable String reduce,
    long tag,
    List<Operand> inputs,
    List<Operand> outputs,
    @Nullable String dtype,
    @Nullable List<Long> shape,
    @Nullable List<Long> sizes) {
  private static final int MAX_SHOWN_OPERANDS = 4;

  /**
   * The signature of a member's call.
   *
   * @param isEvenExchange whether it is an all-to-all that is known to split its tensors evenly
   */
  public static Signature of(CollectiveEnter call, Member member, boolean isEvenExchange) {
    Kind kind = call.kind();
    GroupInfo group = member.group();
    boolean reduces = kind == Kind.ALL_REDUCE || kind == Kind.REDUCE || kind == Kind.REDUCE_SCATTER;
    boolean keepsOutput =
        kind == Kind.SCATTER || kind == Kind.REDUCE_SCATTER || kind == Kind.RECEIVE;
    List<Operand> own = keepsOutput ? call.outputs() : call.inputs();
    List<Operand> whole = keepsOutput ? call.inputs() : call.outputs();
    List<Operand> either = own.isEmpty() ? whole : own;
    List<Long> sizes =
        switch (kind) {
          case ALL_REDUCE, BROADCAST, REDUCE, SEND, RECEIVE ->
              group.isGloo() ? ElementCounts.total(either) : ElementCounts.each(either);
          case ALL_GATHER, REDUCE_SCATTER ->
              ElementCounts.shares(own, whole, group.size(), group.indexOf(member.rank()));
          case GATHER, SCATTER ->
              own.isEmpty()
                  ? ElementCounts.shares(own, whole, group.size(), 0)
                  : ElementCounts.total(own);
          case ALL_TO_ALL -> isEvenExchange ? ElementCounts.total(either) : null;
          case BARRIER, OTHER, CREATE_GROUP -> null;
        };
    boolean hasData = kind != Kind.BARRIER && kind != Kind.OTHER;
    return new Signature(
        kind,
        call.name() != null ? call.name() : kind.toString().replace('-', '_'),
        call.module(),
        reduces ? call.reduce() : null,
        group.hasTags() ? call.tag() : 0,
        call.inputs(),
        call.outputs(),
        hasData ? typeOf(either) : null,
        kind == Kind.ALL_REDUCE || kind == Kind.BROADCAST || kind == Kind.REDUCE
            ? shapeOf(either)
            : null,
        sizes);
  }

  private static @Nullable List<Long> shapeOf(List<Operand> operands) {
    List<Long> shape = operands.size() == 1 ? operands.getFirst().shape() : null;
    if (shape == null || shape.size() < 2) {
      return null;
    }
    List<Long> lengths = shape.stream().filter(length -> length != 1).toList();
    return lengths.size() < 2 || lengths.contains(0L) ? null : lengths;
  }

  private static @Nullable String typeOf(List<Operand> operands) {
    if (operands.size() == 1) {
      return operands.getFirst().dtype();
    }
    if (operands.isEmpty() || operands.stream().anyMatch(operand -> operand.dtype() == null)) {
      return null;
    }
    return operands.stream().map(Operand::dtype).distinct().collect(Collectors.joining(" and "));
  }

  /** Whether the call has a root. */
  public boolean isRooted() {
    return switch (kind) {
      case BROADCAST, REDUCE, GATHER, SCATTER -> true;
      default -> false;
    };
  }

  /** Its arguments, each by itself. A barrier's tensor is the backend's own. */
  CallArguments values(int peer) {
    Integer known = peer == LoggedCall.NO_PEER ? null : peer;
    return kind == Kind.BARRIER
        ? CallArguments.NONE
        : new CallArguments(
            reduce,
            isRooted() ? known : null,
            kind.isPointToPoint() ? known : null,
            tag,
            EqualTensors.in(inputs),
            EqualTensors.in(outputs));
  }

  /** Such as {@code sum, float32[1000]}, or {@code float32[4] to rank 2}. */
  String arguments(int peer) {
    var parts = new StringJoiner(", ");
    if (reduce != null) {
      parts.add(reduce);
    }
    String in = format(inputs);
    String out = format(outputs);
    String data = in.isEmpty() || in.equals(out) ? out : out.isEmpty() ? in : in + " -> " + out;
    if (kind.isPointToPoint()) {
      String end = peer == LoggedCall.NO_PEER ? "any rank" : "rank " + peer;
      parts.add((data + (kind == Kind.SEND ? " to " : " from ") + end).strip());
    } else if (!data.isEmpty() && kind != Kind.BARRIER) {
      parts.add(data);
    }
    if (isRooted() && peer != LoggedCall.NO_PEER) {
      parts.add("root " + peer);
    }
    if (module != null) {
      parts.add("for " + module);
    }
    if (tag != 0) {
      parts.add("tag " + tag);
    }
    return parts.toString();
  }

  private static String format(List<Operand> operands) {
    if (operands.size() > 1 && operands.stream().allMatch(operands.getFirst()::equals)) {
      return operands.size() + " x " + format(operands.getFirst());
    }
    int more = operands.size() - MAX_SHOWN_OPERANDS;
    return operands.stream()
        .limit(MAX_SHOWN_OPERANDS)
        .map(Signature::format)
        .collect(Collectors.joining(" + ", "", more > 0 ? " + " + more + " more" : ""));
  }

  private static String format(Operand operand) {
    return Objects.requireNonNullElse(operand.dtype(), "tensor")
        + Objects.toString(operand.shape(), "");
  }
}
