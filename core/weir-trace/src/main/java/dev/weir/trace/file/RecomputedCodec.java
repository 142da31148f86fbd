package dev.weir.trace.file;

import static dev.weir.trace.file.OperatorCallCodec.writeReal;

import dev.weir.trace.ComparedElement;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent.Recomputed;
import java.util.Objects;

/** Reads and writes the members of a {@link Recomputed} event. */
final class RecomputedCodec {
  private RecomputedCodec() {}

  static Recomputed read(EventFields line, Origin origin) throws MalformedLineException {
    return new Recomputed(
        OperatorCallCodec.read(line),
        line.choice(EventField.KIND, Recomputed.Arithmetic.values()),
        line.objects(EventField.ELEMENTS, RecomputedCodec::readElement),
        line.flag(EventField.PARTIAL),
        origin);
  }

  private static ComparedElement readElement(EventFields fields) throws MalformedLineException {
    return new ComparedElement(
        Objects.requireNonNullElse(fields.optionalIndex(EventField.RESULT), 0),
        fields.sizes(EventField.INDEX),
        fields.real(EventField.ACTUAL),
        fields.real(EventField.EXPECTED),
        fields.real(EventField.ERROR),
        fields.real(EventField.SCALE),
        fields.size(EventField.TERMS, 1),
        fields.size(EventField.STORES, 0),
        fields.optionalText(EventField.COMPUTE));
  }

  static void write(Recomputed event, JsonOutput json) {
    OperatorCallCodec.write(event.call(), json);
    json.name(EventField.ELEMENTS).startArray();
    event.elements().forEach(element -> writeElement(element, json));
    json.endArray();
  }

  private static void writeElement(ComparedElement element, JsonOutput json) {
    json.startObject();
    json.name(EventField.RESULT).number(element.result());
    json.name(EventField.INDEX).startArray();
    for (long coordinate : element.index()) {
      json.number(coordinate);
    }
    json.endArray();
    writeReal(EventField.ACTUAL, element.actual(), json);
    writeReal(EventField.EXPECTED, element.expected(), json);
    writeReal(EventField.ERROR, element.error(), json);
    writeReal(EventField.SCALE, element.scale(), json);
    json.name(EventField.TERMS).number(element.terms());
    json.name(EventField.STORES).number(element.stores());
    if (element.compute() != null) {
      json.name(EventField.COMPUTE).text(element.compute());
    }
    json.endObject();
  }
}
