package dev.weir.trace.file;

import static dev.weir.trace.file.EventField.BUFFER;
import static dev.weir.trace.file.EventField.BYTES;
import static dev.weir.trace.file.EventField.EVENT;
import static dev.weir.trace.file.EventField.KIND;
import static dev.weir.trace.file.EventField.MODEL;
import static dev.weir.trace.file.EventField.NAME;
import static dev.weir.trace.file.EventField.STREAM;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes one event as a JSON object: the inverse of {@link EventDecoder}. */
final class EventEncoder {
  private final JsonOutput json;
  private final EncodedSites sites = new EncodedSites();

  EventEncoder(JsonOutput json) {
    this.json = json;
  }

  void encode(TraceEvent event) {
    json.startObject();
    Origin origin = event.origin();
    body(event)
        .cachedSite(origin.site())
        .text(EventField.THREAD, origin.thread())
        .number(EventField.TIME, origin.timeNanos(), Origin.NO_TIME);
    json.endObject();
  }

  private EventEncoder body(TraceEvent event) {
    return switch (event) {
      case TraceEvent.Header e ->
          op("trace")
              .number(EventField.VERSION, e.version())
              .text(EventField.SOURCE, e.source())
              .number(EventField.RANK, e.rank())
              .number(EventField.PID, e.pid());
      case TraceEvent.StreamCreate e ->
          op("stream_create")
              .text(STREAM, e.stream())
              .number(EventField.DEVICE, e.device(), 0)
              .text(KIND, e.kind() == StreamKind.INDEPENDENT ? null : e.kind().toString())
              .text(MODEL, e.model());
      case TraceEvent.StreamDestroy e -> op("stream_destroy").text(STREAM, e.stream());
      case TraceEvent.EventCreate e ->
          op("event_create").text(EVENT, e.event()).text(MODEL, e.model());
      case TraceEvent.EventDestroy e -> op("event_destroy").text(EVENT, e.event());
      case TraceEvent.EventRecord e ->
          op("event_record").text(EVENT, e.event()).text(STREAM, e.stream());
      case TraceEvent.EventWait e ->
          op("event_wait").text(EVENT, e.event()).text(STREAM, e.stream());
      case TraceEvent.StreamSync e -> op("stream_sync").text(STREAM, e.stream());
      case TraceEvent.EventSync e -> op("event_sync").text(EVENT, e.event());
      case TraceEvent.DeviceSync e -> op("device_sync").number(EventField.DEVICE, e.device());
      case TraceEvent.Alloc e ->
          op("alloc")
              .text(BUFFER, e.buffer())
              .number(BYTES, e.bytes())
              .text(STREAM, e.stream())
              .address(e.address(), e.space(), e.device())
              .text(MODEL, e.model());
      case TraceEvent.Free e ->
          op("free")
              .text(BUFFER, e.buffer())
              .text(STREAM, e.stream())
              .flag(EventField.DEFERRED, e.deferred())
              .flag(EventField.CACHED, e.cached());
      case TraceEvent.Reclaim e ->
          op("reclaim")
              .address(OptionalLong.of(e.address()), e.space(), e.device())
              .number(BYTES, e.bytes());
      case TraceEvent.RecordStream e ->
          op("record_stream").text(BUFFER, e.buffer()).text(STREAM, e.stream());
      case TraceEvent.EraseStream e ->
          op("erase_stream").text(BUFFER, e.buffer()).text(STREAM, e.stream());
      case TraceEvent.Handover e ->
          op("handover").text(BUFFER, e.buffer()).text(STREAM, e.stream());
      case TraceEvent.Pool e -> op("pool").text(BUFFER, e.buffer()).text(EventField.POOL, e.pool());
      case TraceEvent.UnseenAlloc e -> op("unseen_alloc").text(BUFFER, e.buffer());
      case TraceEvent.Uninitialized e -> op("uninitialized").text(BUFFER, e.buffer());
      case TraceEvent.Initialized e -> op("initialized").text(BUFFER, e.buffer());
      case TraceEvent.WillRead e ->
          op("will_read")
              .accesses(EventField.READS, e.reads())
              .flag(EventField.PARTIAL, e.partial());
      case TraceEvent.Capture e ->
          op("capture")
              .text(EventField.GRAPH, e.graph())
              .text(BUFFER, e.buffer())
              .flag(EventField.RETAINED, e.retained());
      case TraceEvent.GraphDestroy e -> op("graph_destroy").text(EventField.GRAPH, e.graph());
      case TraceEvent.OrderLost _ -> op("order_lost");
      case TraceEvent.Launch e ->
          op("launch")
              .text(STREAM, e.stream())
              .text(NAME, e.name())
              .accesses(EventField.READS, e.reads())
              .accesses(EventField.WRITES, e.writes())
              .texts(EventField.WAITS, e.waits())
              .text(EventField.SIGNALS, e.signals());
      case TraceEvent.CallbackReached e ->
          op("callback_reached")
              .text(EVENT, e.event())
              .text(STREAM, e.stream())
              .text(NAME, e.name())
              .flag(EventField.WAKES, e.wakes());
      case TraceEvent.HostAccess e ->
          op("host_access")
              .text(NAME, e.name())
              .accesses(EventField.READS, e.reads())
              .accesses(EventField.WRITES, e.writes());
      case TraceEvent.Collective e ->
          op("collective")
              .text(KIND, e.kind().toString())
              .text(NAME, e.name())
              .text(EventField.BACKEND, e.backend())
              .text(EventField.GROUP, e.group())
              .number(EventField.RANK, e.rank())
              .number(EventField.PEER, e.peer())
              .text(EventField.CALLER, e.caller())
              .text(STREAM, e.stream())
              .accesses(EventField.INPUTS, e.inputs())
              .accesses(EventField.OUTPUTS, e.outputs())
              .text(EventField.SIGNALS, e.signals())
              .text(EventField.HANDLE, e.handle().toString());
      case TraceEvent.WorkCall e ->
          op("work_call")
              .text(EVENT, e.event())
              .text(KIND, e.kind().toString())
              .text(STREAM, e.stream());
      case RankEvent e -> RankEventEncoder.encode(e, this);
      case TraceEvent.StreamOwner e ->
          op("stream_owner")
              .text(STREAM, e.stream())
              .text(EventField.OWNER, e.owner().toString())
              .text(EventField.CALLER, e.caller());
      case TraceEvent.Label e -> op("label").text(BUFFER, e.buffer()).text(NAME, e.name());
      case TraceEvent.KernelStart e ->
          op("kernel_start").text(NAME, e.name()).text(STREAM, e.stream());
      case TraceEvent.KernelFinish e ->
          op("kernel_finish").text(NAME, e.name()).text(STREAM, e.stream());
      case TraceEvent.Report e ->
          op("report")
              .text(KIND, e.kind().toString())
              .text(EventField.SEVERITY, e.severity().toString())
              .text(EventField.MESSAGE, e.message())
              .text(BUFFER, e.buffer());
      case TraceEvent.NonFinite e -> nonFinite(e);
      case TraceEvent.Recomputed e -> recomputed(e);
      case TraceEvent.NotRecomputed e ->
          op("not_recomputed").text(NAME, e.name()).text(EventField.MESSAGE, e.reason());
      case TraceEvent.Checked e ->
          op("checked").text(KIND, e.kind().toString()).number(EventField.COUNT, e.count());
      case TraceEvent.ModelCreate e -> op("model_create").text(MODEL, e.model());
      case TraceEvent.ModelDestroy e -> op("model_destroy").text(MODEL, e.model());
      case TraceEvent.CurrentTest e ->
          op("test").text(NAME, e.name()).texts(EventField.EXPECTS, e.expects());
      case TraceEvent.Exit _ -> op("exit");
    };
  }

  private EventEncoder nonFinite(TraceEvent.NonFinite event) {
    op("non_finite").text(KIND, event.use().toString()).text(NAME, event.name());
    OperatorCallCodec.writeCauses(EventField.CAUSES, event.causes(), json);
    if (event.scale() != null) {
      OperatorCallCodec.writeReal(EventField.SCALE, event.scale(), json);
    }
    return number(EventField.COUNT, event.count(), 1);
  }

  private EventEncoder recomputed(TraceEvent.Recomputed event) {
    op("recomputed").text(KIND, event.arithmetic().toString());
    RecomputedCodec.write(event, json);
    return flag(EventField.PARTIAL, event.partial());
  }

  EventEncoder op(String op) {
    return text(EventField.OP, op);
  }

  EventEncoder text(EventField field, @Nullable String value) {
    if (value != null) {
      json.name(field).text(value);
    }
    return this;
  }

  private EventEncoder texts(EventField field, List<String> values) {
    if (!values.isEmpty()) {
      json.name(field).startArray();
      values.forEach(json::text);
      json.endArray();
    }
    return this;
  }

  /** The frames must be immutable, since they become a key. */
  private EventEncoder cachedSite(List<String> frames) {
    if (frames.isEmpty()) {
      return this;
    }
    byte[] known = sites.get(frames);
    if (known == null) {
      int start = json.size();
      site(frames);
      sites.put(frames, json.copyFrom(start));
    } else {
      json.raw(known);
    }
    return this;
  }

  EventEncoder site(List<String> frames) {
    return frames.size() == 1 && !frames.getFirst().isEmpty()
        ? text(EventField.SITE, frames.getFirst())
        : texts(EventField.SITE, frames);
  }

  EventEncoder number(EventField field, @Nullable Number value) {
    if (value != null) {
      json.name(field).number(value.longValue());
    }
    return this;
  }

  EventEncoder number(EventField field, long value, long fallback) {
    if (value != fallback) {
      json.name(field).number(value);
    }
    return this;
  }

  /** Writes a list of numbers unless it is null, even an empty one. */
  EventEncoder numbers(EventField field, @Nullable List<? extends Number> values) {
    if (values != null) {
      json.name(field).startArray();
      values.forEach(value -> json.number(value.longValue()));
      json.endArray();
    }
    return this;
  }

  EventEncoder numbersIfAny(EventField field, List<Long> values) {
    return values.isEmpty() ? this : numbers(field, values);
  }

  <T> EventEncoder objects(EventField field, List<T> values, Consumer<T> writeMembers) {
    if (!values.isEmpty()) {
      json.name(field).startArray();
      for (T value : values) {
        json.startObject();
        writeMembers.accept(value);
        json.endObject();
      }
      json.endArray();
    }
    return this;
  }

  EventEncoder flag(EventField field, boolean value) {
    if (value) {
      json.name(field).trueValue();
    }
    return this;
  }

  private EventEncoder address(OptionalLong address, Space space, int device) {
    if (address.isPresent()) {
      json.name(EventField.ADDRESS).unsigned(address.getAsLong());
    }
    return text(EventField.SPACE, space == Space.DEVICE ? null : space.toString())
        .number(EventField.DEVICE, device, 0);
  }

  private EventEncoder accesses(EventField field, List<Access> accesses) {
    return AccessCodec.writeList(field, accesses, this);
  }
}
