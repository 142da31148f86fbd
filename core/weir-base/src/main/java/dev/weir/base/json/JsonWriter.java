package dev.weir.base.json;

import java.io.ByteArrayOutputStream;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.StreamWriteFeature;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonWriteFeature;

/** Writes maps, lists and plain values as one line of strict JSON, in ASCII. */
public final class JsonWriter {
  /** A builder for a JSON object, which keeps its members in the order in which they are added. */
  public static final class Members {
    private final Map<String, @Nullable Object> members = new LinkedHashMap<>();

    /** Adds a member, even if it is null. */
    public Members put(String name, @Nullable Object value) {
      members.put(name, value);
      return this;
    }

    /** Adds a member unless it is null. */
    public Members putIfNotNull(String name, @Nullable Object value) {
      return value == null ? this : put(name, value);
    }
  }

  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .enable(JsonWriteFeature.ESCAPE_NON_ASCII)
          .enable(JsonWriteFeature.WRITE_NAN_AS_STRINGS)
          .disable(StreamWriteFeature.AUTO_CLOSE_TARGET)
          .build();

  private JsonWriter() {}

  /**
   * Formats a value, followed by a line feed.
   *
   * @throws IllegalArgumentException if JSON cannot represent it
   */
  public static byte[] line(Object value) {
    var bytes = new ByteArrayOutputStream();
    write(value, bytes);
    return bytes.toByteArray();
  }

  /** Writes a value and a line feed to a stream, which is left open. */
  public static void write(Object value, OutputStream out) {
    try (JsonGenerator json = FACTORY.createGenerator(ObjectWriteContext.empty(), out)) {
      write(value, json);
      json.writeRaw('\n');
    } catch (StreamConstraintsException deep) {
      throw new IllegalArgumentException("a value contains itself, or is nested too deeply", deep);
    }
  }

  private static void write(@Nullable Object value, JsonGenerator json) {
    switch (value) {
      case null -> json.writeNull();
      case String text -> json.writeString(text);
      case Boolean truth -> json.writeBoolean(truth);
      // These spare most commands BigDecimal's static initializer, which is slow.
      case Integer number -> json.writeNumber(number.intValue());
      case Long number -> json.writeNumber(number.longValue());
      case Double number -> json.writeNumber(number.doubleValue());
      case Float number -> json.writeNumber(number.floatValue());
      case BigInteger number -> json.writeNumber(number);
      case Number number -> json.writeNumber(new BigDecimal(number.toString()));
      case JsonValue convertible -> write(convertible.toJson(), json);
      case Members object -> write(object.members, json);
      case Map<?, ?> map -> {
        json.writeStartObject();
        map.forEach((name, member) -> write(member, json.writeName(String.valueOf(name))));
        json.writeEndObject();
      }
      case Collection<?> items -> {
        json.writeStartArray();
        items.forEach(item -> write(item, json));
        json.writeEndArray();
      }
      default ->
          throw new IllegalArgumentException(
              "a "
                  + value.getClass().getSimpleName()
                  + " is not a string, number, boolean, list or map");
    }
  }
}
