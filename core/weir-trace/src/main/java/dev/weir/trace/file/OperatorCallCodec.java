package dev.weir.trace.file;

import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.ValueRange;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Reads and writes an {@link OperatorCall}, as members of an event or of an object inside one. */
final class OperatorCallCodec {
  private OperatorCallCodec() {}

  static OperatorCall read(EventFields fields) throws MalformedLineException {
    return new OperatorCall(
        fields.text(EventField.NAME),
        fields.optionalText(EventField.MODULE),
        fields.get(EventField.STEP) == null ? null : fields.size(EventField.STEP),
        fields.get(EventField.PHASE) == null
            ? null
            : fields.choice(EventField.PHASE, OperatorCall.Phase.values()),
        fields.optionalText(EventField.NODE),
        fields.site(EventField.SITE).site(),
        fields.objects(EventField.INPUTS, OperatorCallCodec::readRange),
        fields.objects(EventField.OUTPUTS, OperatorCallCodec::readRange));
  }

  static NonFiniteCause readCause(EventFields fields) throws MalformedLineException {
    return new NonFiniteCause(
        fields.choice(EventField.KIND, NonFiniteCause.Kind.values(), NonFiniteCause.Kind.COMPUTED),
        read(fields),
        fields.flag(EventField.SCALED),
        fields.objects(EventField.SOURCES, OperatorCallCodec::readCause));
  }

  private static ValueRange readRange(EventFields fields) throws MalformedLineException {
    String name = fields.optionalText(EventField.NAME);
    String dtype = fields.optionalText(EventField.DTYPE);
    List<Long> shape = fields.sizes(EventField.SHAPE);
    return fields.get(EventField.MIN) == null && fields.get(EventField.MAX) == null
        ? ValueRange.unmeasured(name, dtype, shape)
        : new ValueRange(
            name, dtype, shape, fields.real(EventField.MIN), fields.real(EventField.MAX));
  }

  /** Writes all of a call but its {@code site}, which an event has in its origin. */
  static void write(OperatorCall call, JsonOutput json) {
    writeText(EventField.NAME, call.name(), json);
    writeText(EventField.MODULE, call.module(), json);
    if (call.step() != null) {
      json.name(EventField.STEP).number(call.step());
    }
    writeText(EventField.PHASE, call.phase(), json);
    writeText(EventField.NODE, call.node(), json);
    writeRanges(EventField.INPUTS, call.inputs(), json);
    writeRanges(EventField.OUTPUTS, call.outputs(), json);
  }

  static void writeCauses(EventField field, List<NonFiniteCause> causes, JsonOutput json) {
    if (causes.isEmpty()) {
      return;
    }
    json.name(field).startArray();
    for (NonFiniteCause cause : causes) {
      json.startObject();
      writeText(EventField.KIND, cause.kind(), json);
      write(cause.call(), json);
      json.name(EventField.SITE).startArray();
      cause.call().site().forEach(json::text);
      json.endArray();
      if (cause.scaled()) {
        json.name(EventField.SCALED).trueValue();
      }
      writeCauses(EventField.SOURCES, cause.sources(), json);
      json.endObject();
    }
    json.endArray();
  }

  /** JSON has no number for a NaN or an infinity, so those are strings. */
  static void writeReal(EventField field, double value, JsonOutput json) {
    if (Double.isFinite(value)) {
      json.name(field).real(value);
    } else {
      json.name(field).text(Double.toString(value));
    }
  }

  private static void writeRanges(EventField field, List<ValueRange> ranges, JsonOutput json) {
    if (ranges.isEmpty()) {
      return;
    }
    json.name(field).startArray();
    for (ValueRange range : ranges) {
      json.startObject();
      writeText(EventField.NAME, range.name(), json);
      writeText(EventField.DTYPE, range.dtype(), json);
      json.name(EventField.SHAPE).startArray();
      for (long length : range.shape()) {
        json.number(length);
      }
      json.endArray();
      if (range.isMeasured()) {
        writeReal(EventField.MIN, range.min(), json);
        writeReal(EventField.MAX, range.max(), json);
      }
      json.endObject();
    }
    json.endArray();
  }

  private static void writeText(EventField field, @Nullable Object value, JsonOutput json) {
    if (value != null) {
      json.name(field).text(value.toString());
    }
  }
}
