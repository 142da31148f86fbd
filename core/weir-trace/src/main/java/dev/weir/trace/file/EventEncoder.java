package dev.weir.trace.file;

import static dev.weir.trace.file.Field.BUFFER;
import static dev.weir.trace.file.Field.BYTES;
import static dev.weir.trace.file.Field.EVENT;
import static dev.weir.trace.file.Field.KIND;
import static dev.weir.trace.file.Field.MODEL;
import static dev.weir.trace.file.Field.NAME;
import static dev.weir.trace.file.Field.STREAM;

import dev.weir.trace.Access;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;

/** Writes one event as a JSON object: the inverse of {@link EventDecoder}. */
final class EventEncoder {
  private final JsonGenerator json;

  EventEncoder(JsonGenerator json) {
    this.json = json;
  }

  void encode(TraceEvent event) {
    json.writeStartObject();
    Origin origin = event.origin();
    body(event)
        .site(origin.site())
        .text(Field.THREAD, origin.thread())
        .number(Field.TIME, origin.timeNanos(), Origin.NO_TIME);
    json.writeEndObject();
  }

  private EventEncoder body(TraceEvent event) {
    return switch (event) {
      case TraceEvent.Header e ->
          op("trace")
              .number(Field.VERSION, e.version())
              .text(Field.SOURCE, e.source())
              .number(Field.RANK, e.rank())
              .number(Field.PID, e.pid());
      case TraceEvent.StreamCreate e ->
          op("stream_create")
              .text(STREAM, e.stream())
              .number(Field.DEVICE, e.device(), 0)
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
      case TraceEvent.DeviceSync e -> op("device_sync").number(Field.DEVICE, e.device());
      case TraceEvent.Alloc e ->
          op("alloc")
              .text(BUFFER, e.buffer())
              .number(BYTES, e.bytes())
              .text(STREAM, e.stream())
              .place(e.address(), e.space(), e.device())
              .text(MODEL, e.model());
      case TraceEvent.Free e ->
          op("free")
              .text(BUFFER, e.buffer())
              .text(STREAM, e.stream())
              .flag(Field.DEFERRED, e.deferred())
              .flag(Field.CACHED, e.cached());
      case TraceEvent.Reclaim e ->
          op("reclaim")
              .place(OptionalLong.of(e.address()), e.space(), e.device())
              .number(BYTES, e.bytes());
      case TraceEvent.RecordStream e ->
          op("record_stream").text(BUFFER, e.buffer()).text(STREAM, e.stream());
      case TraceEvent.EraseStream e ->
          op("erase_stream").text(BUFFER, e.buffer()).text(STREAM, e.stream());
      case TraceEvent.Launch e ->
          op("launch")
              .text(STREAM, e.stream())
              .text(NAME, e.name())
              .accesses(Field.READS, e.reads())
              .accesses(Field.WRITES, e.writes())
              .texts(Field.WAITS, e.waits())
              .text(Field.SIGNALS, e.signals());
      case TraceEvent.HostAccess e ->
          op("host_access")
              .text(NAME, e.name())
              .accesses(Field.READS, e.reads())
              .accesses(Field.WRITES, e.writes());
      case TraceEvent.KernelStart e ->
          op("kernel_start").text(NAME, e.name()).text(STREAM, e.stream());
      case TraceEvent.KernelFinish e ->
          op("kernel_finish").text(NAME, e.name()).text(STREAM, e.stream());
      case TraceEvent.Report e ->
          op("report")
              .text(KIND, e.kind().toString())
              .text(Field.SEVERITY, e.severity().toString())
              .text(Field.MESSAGE, e.message())
              .text(BUFFER, e.buffer());
      case TraceEvent.ModelCreate e -> op("model_create").text(MODEL, e.model());
      case TraceEvent.ModelDestroy e -> op("model_destroy").text(MODEL, e.model());
      case TraceEvent.Exit _ -> op("exit");
    };
  }

  private EventEncoder op(String op) {
    return text(Field.OP, op);
  }

  private EventEncoder text(Field field, @Nullable String value) {
    if (value != null) {
      json.writeStringProperty(field.key, value);
    }
    return this;
  }

  private EventEncoder texts(Field field, List<String> values) {
    if (!values.isEmpty()) {
      json.writeArrayPropertyStart(field.key);
      values.forEach(json::writeString);
      json.writeEndArray();
    }
    return this;
  }

  private EventEncoder site(List<String> frames) {
    return frames.size() == 1 && !frames.getFirst().isEmpty()
        ? text(Field.SITE, frames.getFirst())
        : texts(Field.SITE, frames);
  }

  private EventEncoder number(Field field, @Nullable Number value) {
    if (value != null) {
      json.writeNumberProperty(field.key, value.longValue());
    }
    return this;
  }

  private EventEncoder number(Field field, long value, long fallback) {
    return value == fallback ? this : number(field, value);
  }

  private EventEncoder flag(Field field, boolean value) {
    if (value) {
      json.writeBooleanProperty(field.key, true);
    }
    return this;
  }

  private EventEncoder place(OptionalLong address, Space space, int device) {
    if (address.isPresent()) {
      json.writeName(Field.ADDRESS.key);
      json.writeNumber(Long.toUnsignedString(address.getAsLong()));
    }
    return text(Field.SPACE, space == Space.DEVICE ? null : space.toString())
        .number(Field.DEVICE, device, 0);
  }

  private EventEncoder accesses(Field field, List<Access> accesses) {
    if (!accesses.isEmpty()) {
      json.writeArrayPropertyStart(field.key);
      for (Access access : accesses) {
        json.writeStartObject();
        text(BUFFER, access.buffer())
            .number(Field.OFFSET, access.offset(), 0)
            .number(BYTES, access.bytes(), Access.TO_END)
            .flag(Field.ASSUMED, access.assumed());
        json.writeEndObject();
      }
      json.writeEndArray();
    }
    return this;
  }
}
