package dev.weir.intercept.virtualgpu.shake;

import dev.weir.intercept.recording.CallTranslator;
import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.schedule.CommandKey;
import dev.weir.schedule.SchedulePlan;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.stream.LongStream;

/**
 * Decodes the records of {@code virtual-gpu/weir/shake.c} for a {@link DeviceFeed}. It emits no
 * trace, since the PyTorch hook sends that itself.
 */
public final class DeviceRecordDecoder implements CallTranslator {
  /** The first field of a {@link RecordKind#CALL}. {@code link.h} has the same list. */
  private enum Message {
    /** The fields that {@link #readCommand} reads. */
    ENQUEUED,
    /** The serial number of the command that the host waits for. */
    HOST_WAIT,
    /** A scope, a label, and some whole lines of the trace. */
    TRACE_EVENT,
    /** A scope. */
    SCOPE_END,
    /** A gate, an address and a size. */
    SNAPSHOT,
    /** Nothing more. */
    DRAIN
  }

  private static final List<Message> MESSAGES = List.of(Message.values());
  private static final List<DeviceCommand.Role> ROLES = List.of(DeviceCommand.Role.values());

  private final TraceLineParser lines = new TraceLineParser();
  private final DeviceFeed feed;
  private boolean madeCalls;

  /** Schedules one process of a job by a plan. */
  public DeviceRecordDecoder(SchedulePlan plan, long pid, LongConsumer gates, JobActivity job) {
    feed = new DeviceFeed(plan, pid, gates, job, System.nanoTime());
  }

  @Override
  public void accept(RecordKind kind, RecordReader in) {
    madeCalls = true;
    switch (kind) {
      case CALL -> accept(MESSAGES.get(in.integer()), in);
      case FINISHED -> feed.onFinished(in.word());
      case PAUSE -> feed.onPause(in.word(), in.word());
      default -> throw new IllegalArgumentException("a virtual GPU sent the record " + kind);
    }
  }

  private void accept(Message message, RecordReader in) {
    switch (message) {
      case ENQUEUED -> feed.onEnqueued(readCommand(in));
      case HOST_WAIT -> feed.onHostWait(in.word());
      case TRACE_EVENT -> {
        long scope = in.word();
        long label = in.word();
        lines.parse(in.bytes()).forEach(event -> feed.onTraceEvent(event, scope, label));
      }
      case SCOPE_END -> feed.onScopeEnd(in.word());
      case SNAPSHOT -> feed.onSnapshot(in.word(), in.word(), in.word());
      case DRAIN -> feed.onDrain();
    }
  }

  private static DeviceCommand readCommand(RecordReader in) {
    return new DeviceCommand(
        in.word(),
        LongStream.of(in.words(2)).filter(serial -> serial != 0).boxed().toList(),
        new DeviceCommand.Queue(in.integer(), in.flag()),
        ROLES.get(in.integer()),
        in.word(),
        in.word(),
        spans(in.word(), in.word(), in.word()));
  }

  private static List<CommandKey.Span> spans(long to, long from, long bytes) {
    var spans = new ArrayList<CommandKey.Span>();
    if (to != 0) {
      spans.add(CommandLabels.span(to, bytes, true));
    }
    if (from != 0) {
      spans.add(CommandLabels.span(from, bytes, false));
    }
    return spans;
  }

  @Override
  public void tick() {
    feed.tick(System.nanoTime(), madeCalls);
    madeCalls = false;
  }

  @Override
  public void onStall() {}

  @Override
  public void finish(ExitState exit) {}

  @Override
  public void close() {
    feed.close();
  }
}
