package dev.weir.trace.file;

import static dev.weir.trace.file.EventField.ADDRESS;
import static dev.weir.trace.file.EventField.BUFFER;
import static dev.weir.trace.file.EventField.BYTES;
import static dev.weir.trace.file.EventField.EVENT;
import static dev.weir.trace.file.EventField.KIND;
import static dev.weir.trace.file.EventField.MODEL;
import static dev.weir.trace.file.EventField.NAME;
import static dev.weir.trace.file.EventField.READS;
import static dev.weir.trace.file.EventField.STREAM;
import static dev.weir.trace.file.EventField.WRITES;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.TraceEvent.Collective;

/** Builds an event from the fields of one line: the inverse of {@link EventEncoder}. */
final class EventDecoder {
  private EventDecoder() {}

  static TraceEvent decode(EventFields line) throws MalformedLineException {
    String op = line.text(EventField.OP);
    try {
      return decode(op, line, origin(line));
    } catch (IllegalArgumentException rejected) {
      throw new MalformedLineException(op + ": " + rejected.getMessage());
    }
  }

  private static TraceEvent decode(String op, EventFields line, Origin origin)
      throws MalformedLineException {
    return switch (op) {
      case "trace" -> header(line, origin);
      case "stream_create" ->
          new TraceEvent.StreamCreate(
              line.id(STREAM),
              device(line),
              line.choice(KIND, StreamKind.values(), StreamKind.INDEPENDENT),
              line.optionalId(MODEL),
              origin);
      case "stream_destroy" -> new TraceEvent.StreamDestroy(line.id(STREAM), origin);
      case "event_create" ->
          new TraceEvent.EventCreate(line.id(EVENT), line.optionalId(MODEL), origin);
      case "event_destroy" -> new TraceEvent.EventDestroy(line.id(EVENT), origin);
      case "event_record" -> new TraceEvent.EventRecord(line.id(EVENT), line.id(STREAM), origin);
      case "event_wait" -> new TraceEvent.EventWait(line.id(EVENT), line.id(STREAM), origin);
      case "stream_sync" -> new TraceEvent.StreamSync(line.id(STREAM), origin);
      case "event_sync" -> new TraceEvent.EventSync(line.id(EVENT), origin);
      case "device_sync" ->
          new TraceEvent.DeviceSync(line.optionalIndex(EventField.DEVICE), origin);
      case "alloc" ->
          new TraceEvent.Alloc(
              line.id(BUFFER),
              line.size(BYTES),
              line.optionalId(STREAM),
              line.optionalAddress(ADDRESS),
              space(line),
              device(line),
              line.optionalId(MODEL),
              origin);
      case "free" ->
          new TraceEvent.Free(
              line.id(BUFFER),
              line.optionalId(STREAM),
              line.flag(EventField.DEFERRED),
              line.flag(EventField.CACHED),
              origin);
      case "reclaim" ->
          new TraceEvent.Reclaim(
              line.address(ADDRESS), line.size(BYTES), space(line), device(line), origin);
      case "record_stream" -> new TraceEvent.RecordStream(line.id(BUFFER), line.id(STREAM), origin);
      case "erase_stream" -> new TraceEvent.EraseStream(line.id(BUFFER), line.id(STREAM), origin);
      case "handover" -> new TraceEvent.Handover(line.id(BUFFER), line.id(STREAM), origin);
      case "pool" -> new TraceEvent.Pool(line.id(BUFFER), line.id(EventField.POOL), origin);
      case "unseen_alloc" -> new TraceEvent.UnseenAlloc(line.id(BUFFER), origin);
      case "uninitialized" -> new TraceEvent.Uninitialized(line.id(BUFFER), origin);
      case "initialized" -> new TraceEvent.Initialized(line.id(BUFFER), origin);
      case "will_read" ->
          new TraceEvent.WillRead(line.accesses(READS), line.flag(EventField.PARTIAL), origin);
      case "capture" ->
          new TraceEvent.Capture(
              line.id(EventField.GRAPH), line.id(BUFFER), line.flag(EventField.RETAINED), origin);
      case "graph_destroy" -> new TraceEvent.GraphDestroy(line.id(EventField.GRAPH), origin);
      case "order_lost" -> new TraceEvent.OrderLost(origin);
      case "launch" ->
          new TraceEvent.Launch(
              line.id(STREAM),
              line.optionalText(NAME),
              line.accesses(READS),
              line.accesses(WRITES),
              line.ids(EventField.WAITS),
              line.optionalId(EventField.SIGNALS),
              origin);
      case "callback_reached" ->
          new TraceEvent.CallbackReached(
              line.id(EVENT),
              line.id(STREAM),
              line.text(NAME),
              line.flag(EventField.WAKES),
              origin);
      case "host_access" ->
          new TraceEvent.HostAccess(
              line.optionalText(NAME), line.accesses(READS), line.accesses(WRITES), origin);
      case "collective" -> collective(line, origin);
      case "work_call" ->
          new TraceEvent.WorkCall(
              line.id(EVENT),
              line.choice(KIND, TraceEvent.WorkCall.Kind.values()),
              line.optionalId(STREAM),
              origin);
      case "group_join" -> RankEventDecoder.join(line, origin);
      case "collective_enter" -> RankEventDecoder.enter(line, origin);
      case "collective_peer" -> RankEventDecoder.peer(line, origin);
      case "collective_fail" -> RankEventDecoder.fail(line, origin);
      case "stall" -> RankEventDecoder.stall(line, origin);
      case "resume" -> new RankEvent.Resume(origin);
      case "group_leave" -> RankEventDecoder.leave(line, origin);
      case "stream_owner" ->
          new TraceEvent.StreamOwner(
              line.id(STREAM),
              line.choice(EventField.OWNER, TraceEvent.StreamOwner.Kind.values()),
              line.optionalId(EventField.CALLER),
              origin);
      case "label" -> new TraceEvent.Label(line.id(BUFFER), line.text(NAME), origin);
      case "kernel_start" ->
          new TraceEvent.KernelStart(line.text(NAME), line.optionalId(STREAM), origin);
      case "kernel_finish" ->
          new TraceEvent.KernelFinish(line.text(NAME), line.optionalId(STREAM), origin);
      case "report" ->
          new TraceEvent.Report(
              line.choice(KIND, Fault.values()),
              line.choice(EventField.SEVERITY, Severity.values()),
              line.text(EventField.MESSAGE),
              line.optionalId(BUFFER),
              origin);
      case "non_finite" ->
          new TraceEvent.NonFinite(
              line.choice(KIND, TraceEvent.NonFinite.Use.values()),
              line.optionalText(NAME),
              line.objects(EventField.CAUSES, OperatorCallCodec::readCause),
              line.size(EventField.COUNT, 1),
              line.get(EventField.SCALE) == null ? null : line.real(EventField.SCALE),
              origin);
      case "recomputed" -> RecomputedCodec.read(line, origin);
      case "not_recomputed" ->
          new TraceEvent.NotRecomputed(line.text(NAME), line.text(EventField.MESSAGE), origin);
      case "checked" ->
          new TraceEvent.Checked(
              line.choice(KIND, TraceEvent.Checked.Kind.values()),
              line.size(EventField.COUNT),
              origin);
      case "model_create" -> new TraceEvent.ModelCreate(line.id(MODEL), origin);
      case "model_destroy" -> new TraceEvent.ModelDestroy(line.id(MODEL), origin);
      case "test" ->
          new TraceEvent.CurrentTest(line.optionalText(NAME), line.ids(EventField.EXPECTS), origin);
      case "exit" -> new TraceEvent.Exit(origin);
      default ->
          throw new MalformedLineException(
              "field `op` has the unknown value " + EventFields.describeValue(op));
    };
  }

  private static TraceEvent header(EventFields line, Origin origin) throws MalformedLineException {
    long version = line.size(EventField.VERSION);
    if (version > TraceEvent.VERSION) {
      throw new MalformedLineException(
          "field `version` is %s, but this Weir reads traces up to version %s; use a newer Weir"
              .formatted(version, TraceEvent.VERSION));
    }
    if (version == 0) {
      throw EventFields.invalidValue(EventField.VERSION, "at least 1", version);
    }
    // The pid only labels findings, so a pid of another type is no reason to reject a trace.
    Long pid = line.get(EventField.PID) instanceof Long number ? number : null;
    return new TraceEvent.Header(
        (int) version,
        line.optionalText(EventField.SOURCE),
        line.optionalIndex(EventField.RANK),
        pid,
        origin);
  }

  private static TraceEvent collective(EventFields line, Origin origin)
      throws MalformedLineException {
    return new Collective(
        line.choice(KIND, Collective.Kind.values()),
        line.optionalText(NAME),
        line.optionalText(EventField.BACKEND),
        line.optionalId(EventField.GROUP),
        line.optionalIndex(EventField.RANK),
        line.optionalIndex(EventField.PEER),
        line.optionalId(EventField.CALLER),
        line.optionalId(STREAM),
        line.accesses(EventField.INPUTS),
        line.accesses(EventField.OUTPUTS),
        line.optionalId(EventField.SIGNALS),
        line.choice(EventField.HANDLE, Collective.Handle.values(), Collective.Handle.NONE),
        origin);
  }

  private static Origin origin(EventFields line) throws MalformedLineException {
    Origin site = line.site(EventField.SITE);
    String thread = line.optionalId(EventField.THREAD);
    long time = line.number(EventField.TIME, Origin.NO_TIME);
    return thread == null && time == Origin.NO_TIME ? site : new Origin(site.site(), thread, time);
  }

  private static int device(EventFields line) throws MalformedLineException {
    Integer device = line.optionalIndex(EventField.DEVICE);
    return device == null ? 0 : device;
  }

  private static Space space(EventFields line) throws MalformedLineException {
    return line.choice(EventField.SPACE, Space.values(), Space.DEVICE);
  }
}
