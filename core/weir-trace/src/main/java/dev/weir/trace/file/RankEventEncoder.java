package dev.weir.trace.file;

import static dev.weir.trace.file.EventField.CALL;
import static dev.weir.trace.file.EventField.GROUP;
import static dev.weir.trace.file.EventField.KIND;
import static dev.weir.trace.file.EventField.NAME;
import static dev.weir.trace.file.EventField.PEER;

import dev.weir.trace.RankEvent;

/** Writes the fields of a {@link RankEvent}: the inverse of {@link RankEventDecoder}. */
final class RankEventEncoder {
  private RankEventEncoder() {}

  static EventEncoder encode(RankEvent event, EventEncoder out) {
    return switch (event) {
      case RankEvent.GroupJoin e ->
          out.op("group_join")
              .text(GROUP, e.group())
              .text(EventField.WORLD, e.world())
              .number(EventField.RANK, e.rank())
              .numbers(EventField.MEMBERS, e.members())
              .text(EventField.BACKEND, e.backend())
              .text(NAME, e.name())
              .number(EventField.FIRST, e.first(), 1);
      case RankEvent.CollectiveEnter e ->
          out.op("collective_enter")
              .number(CALL, e.call())
              .text(GROUP, e.group())
              .number(EventField.SEQ, e.seq(), 0)
              .text(KIND, e.kind().toString())
              .text(NAME, e.name())
              .text(EventField.MODULE, e.module())
              .text(EventField.REDUCE, e.reduce())
              .number(PEER, e.peer())
              .number(EventField.TAG, e.tag(), 0)
              .objects(EventField.INPUTS, e.inputs(), operand -> operand(operand, out))
              .objects(EventField.OUTPUTS, e.outputs(), operand -> operand(operand, out))
              .numbersIfAny(EventField.SENDS, e.sends())
              .numbersIfAny(EventField.RECEIVES, e.receives())
              .numbersIfAny(EventField.AFTER, e.after());
      case RankEvent.CollectivePeer e ->
          out.op("collective_peer").number(CALL, e.call()).number(PEER, e.peer());
      case RankEvent.CollectiveFail e ->
          out.op("collective_fail")
              .number(CALL, e.call())
              .text(EventField.MESSAGE, e.message())
              .flag(EventField.REJECTED, e.rejected());
      case RankEvent.Stall e ->
          out.op("stall").objects(EventField.THREADS, e.threads(), thread -> thread(thread, out));
      case RankEvent.Resume _ -> out.op("resume");
      case RankEvent.GroupLeave e ->
          out.op("group_leave").text(GROUP, e.group()).text(KIND, e.kind().toString());
    };
  }

  private static void operand(RankEvent.Operand operand, EventEncoder out) {
    out.text(EventField.DTYPE, operand.dtype()).numbers(EventField.SHAPE, operand.shape());
  }

  private static void thread(RankEvent.ThreadState thread, EventEncoder out) {
    out.text(EventField.THREAD, thread.thread())
        .site(thread.site())
        .numbersIfAny(EventField.WAITS, thread.waits())
        .flag(EventField.TIMED, thread.timed())
        .flag(EventField.IDLE, thread.idle());
  }
}
