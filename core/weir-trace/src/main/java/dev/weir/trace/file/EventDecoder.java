package dev.weir.trace.file;

import static dev.weir.trace.file.Field.ADDRESS;
import static dev.weir.trace.file.Field.BUFFER;
import static dev.weir.trace.file.Field.BYTES;
import static dev.weir.trace.file.Field.EVENT;
import static dev.weir.trace.file.Field.KIND;
import static dev.weir.trace.file.Field.MODEL;
import static dev.weir.trace.file.Field.NAME;
import static dev.weir.trace.file.Field.READS;
import static dev.weir.trace.file.Field.STREAM;
import static dev.weir.trace.file.Field.WRITES;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.List;

/** Turns one line's fields into its event. */
final class EventDecoder {
  private EventDecoder() {}

  static TraceEvent decode(Fields line) throws BadLine {
    String op = line.text(Field.OP);
    try {
      return decode(op, line, origin(line));
    } catch (IllegalArgumentException refused) {
      throw new BadLine(op + ": " + refused.getMessage());
    }
  }

  private static TraceEvent decode(String op, Fields line, Origin origin) throws BadLine {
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
      case "device_sync" -> new TraceEvent.DeviceSync(line.optionalIndex(Field.DEVICE), origin);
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
              line.flag(Field.DEFERRED),
              line.flag(Field.CACHED),
              origin);
      case "reclaim" ->
          new TraceEvent.Reclaim(
              line.address(ADDRESS), line.size(BYTES), space(line), device(line), origin);
      case "record_stream" -> new TraceEvent.RecordStream(line.id(BUFFER), line.id(STREAM), origin);
      case "erase_stream" -> new TraceEvent.EraseStream(line.id(BUFFER), line.id(STREAM), origin);
      case "launch" ->
          new TraceEvent.Launch(
              line.id(STREAM),
              line.optionalText(NAME),
              line.accesses(READS),
              line.accesses(WRITES),
              line.ids(Field.WAITS),
              line.optionalId(Field.SIGNALS),
              origin);
      case "host_access" ->
          new TraceEvent.HostAccess(
              line.optionalText(NAME), line.accesses(READS), line.accesses(WRITES), origin);
      case "kernel_start" ->
          new TraceEvent.KernelStart(line.text(NAME), line.optionalId(STREAM), origin);
      case "kernel_finish" ->
          new TraceEvent.KernelFinish(line.text(NAME), line.optionalId(STREAM), origin);
      case "report" ->
          new TraceEvent.Report(
              line.choice(KIND, Fault.values()),
              line.choice(Field.SEVERITY, Severity.values()),
              line.text(Field.MESSAGE),
              line.optionalId(BUFFER),
              origin);
      case "model_create" -> new TraceEvent.ModelCreate(line.id(MODEL), origin);
      case "model_destroy" -> new TraceEvent.ModelDestroy(line.id(MODEL), origin);
      case "exit" -> new TraceEvent.Exit(origin);
      default -> throw new BadLine("field `op` has the unknown value " + Fields.show(op));
    };
  }

  private static TraceEvent header(Fields line, Origin origin) throws BadLine {
    long version = line.size(Field.VERSION);
    if (version > TraceEvent.VERSION) {
      throw new BadLine(
          "field `version` is %s, but this Weir reads traces up to version %s; use a newer Weir"
              .formatted(version, TraceEvent.VERSION));
    }
    if (version == 0) {
      throw Fields.bad(Field.VERSION, "at least 1", version);
    }
    // The pid only labels findings, so one in another form is no reason to refuse a trace.
    Long pid = line.get(Field.PID) instanceof Long number ? number : null;
    return new TraceEvent.Header(
        (int) version,
        line.optionalText(Field.SOURCE),
        line.optionalIndex(Field.RANK),
        pid,
        origin);
  }

  private static Origin origin(Fields line) throws BadLine {
    List<String> site = line.frames(Field.SITE);
    String thread = line.optionalId(Field.THREAD);
    long time = line.number(Field.TIME, Origin.NO_TIME);
    return site.isEmpty() && thread == null && time == Origin.NO_TIME
        ? Origin.NONE
        : new Origin(site, thread, time);
  }

  private static int device(Fields line) throws BadLine {
    Integer device = line.optionalIndex(Field.DEVICE);
    return device == null ? 0 : device;
  }

  private static Space space(Fields line) throws BadLine {
    return line.choice(Field.SPACE, Space.values(), Space.DEVICE);
  }
}
