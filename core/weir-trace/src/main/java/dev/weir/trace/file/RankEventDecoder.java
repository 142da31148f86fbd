package dev.weir.trace.file;

import static dev.weir.trace.file.EventField.CALL;
import static dev.weir.trace.file.EventField.GROUP;
import static dev.weir.trace.file.EventField.KIND;
import static dev.weir.trace.file.EventField.NAME;
import static dev.weir.trace.file.EventField.PEER;
import static dev.weir.trace.file.EventField.SHAPE;

import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.RankEvent.CollectiveEnter;

/** Builds a {@link RankEvent} from the fields of one line. */
final class RankEventDecoder {
  private RankEventDecoder() {}

  static RankEvent join(EventFields line, Origin origin) throws MalformedLineException {
    return new RankEvent.GroupJoin(
        line.id(GROUP),
        line.optionalId(EventField.WORLD),
        line.index(EventField.RANK),
        line.indices(EventField.MEMBERS),
        line.optionalText(EventField.BACKEND),
        line.optionalText(NAME),
        line.size(EventField.FIRST, 1),
        origin);
  }

  static RankEvent enter(EventFields line, Origin origin) throws MalformedLineException {
    return new CollectiveEnter(
        line.size(CALL),
        line.id(GROUP),
        line.size(EventField.SEQ, 0),
        line.choice(KIND, CollectiveEnter.Kind.values()),
        line.optionalText(NAME),
        line.optionalText(EventField.MODULE),
        line.optionalText(EventField.REDUCE),
        line.optionalIndex(PEER),
        line.number(EventField.TAG, 0),
        line.objects(EventField.INPUTS, RankEventDecoder::operand),
        line.objects(EventField.OUTPUTS, RankEventDecoder::operand),
        line.sizes(EventField.SENDS),
        line.sizes(EventField.RECEIVES),
        line.sizes(EventField.AFTER),
        origin);
  }

  static RankEvent peer(EventFields line, Origin origin) throws MalformedLineException {
    return new RankEvent.CollectivePeer(line.size(CALL), line.index(PEER), origin);
  }

  static RankEvent fail(EventFields line, Origin origin) throws MalformedLineException {
    return new RankEvent.CollectiveFail(
        line.size(CALL), line.text(EventField.MESSAGE), line.flag(EventField.REJECTED), origin);
  }

  static RankEvent stall(EventFields line, Origin origin) throws MalformedLineException {
    return new RankEvent.Stall(line.objects(EventField.THREADS, RankEventDecoder::thread), origin);
  }

  static RankEvent leave(EventFields line, Origin origin) throws MalformedLineException {
    return new RankEvent.GroupLeave(
        line.id(GROUP), line.choice(KIND, RankEvent.GroupLeave.Kind.values()), origin);
  }

  private static RankEvent.Operand operand(EventFields fields) throws MalformedLineException {
    return new RankEvent.Operand(
        fields.optionalText(EventField.DTYPE), fields.has(SHAPE) ? fields.sizes(SHAPE) : null);
  }

  private static RankEvent.ThreadState thread(EventFields fields) throws MalformedLineException {
    return new RankEvent.ThreadState(
        fields.optionalId(EventField.THREAD),
        fields.site(EventField.SITE).site(),
        fields.sizes(EventField.WAITS),
        fields.flag(EventField.TIMED),
        fields.flag(EventField.IDLE));
  }
}
