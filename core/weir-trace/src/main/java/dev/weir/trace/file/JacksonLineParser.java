package dev.weir.trace.file;

import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadConstraints;
import tools.jackson.core.async.ByteArrayFeeder;
import tools.jackson.core.exc.StreamConstraintsException;
import tools.jackson.core.json.JsonFactory;

/**
 * Parses any line with Jackson. This class, not {@link FastLineParser}, decides what is valid JSON.
 */
final class JacksonLineParser {
  private static final int MAX_NUMBER_DIGITS = 1000;

  private static final JsonFactory JSON =
      JsonFactory.builder()
          .disable(JsonFactory.Feature.CANONICALIZE_PROPERTY_NAMES)
          .streamReadConstraints(
              StreamReadConstraints.builder()
                  .maxNestingDepth(TraceReader.MAX_DEPTH)
                  .maxNumberLength(MAX_NUMBER_DIGITS)
                  .maxNameLength(TraceReader.MAX_LINE_BYTES)
                  .maxStringLength(TraceReader.MAX_LINE_BYTES)
                  .build())
          .build();

  private static final Map<String, EventField> KEYS =
      Arrays.stream(EventField.values())
          .collect(Collectors.toMap(field -> field.key, field -> field));

  /** Stands for a JSON null inside a list, where it cannot count as absent. */
  private enum JsonNull {
    VALUE;

    @Override
    public String toString() {
      return "null";
    }
  }

  private JacksonLineParser() {}

  static EventFields parse(byte[] bytes, int from, int to) throws MalformedLineException {
    CharBuffer text = decode(bytes, from, to);
    try (JsonParser json =
        JSON.createParser(ObjectReadContext.empty(), text.array(), 0, text.position())) {
      if (json.nextToken() != JsonToken.START_OBJECT) {
        throw new MalformedLineException(
            "each line must be one JSON object, but this one is " + excerpt(text));
      }
      EventFields fields = object(json);
      if (json.nextToken() != null) {
        throw new MalformedLineException(
            "there is more after the JSON object; put each event on a line of its own");
      }
      return fields;
    } catch (StreamConstraintsException limit) {
      throw new MalformedLineException(
          limit.getOriginalMessage().contains("nesting")
              ? "nesting is past the limit of " + TraceReader.MAX_DEPTH + " levels"
              : "a number is past the limit of " + MAX_NUMBER_DIGITS + " digits");
    } catch (JacksonException broken) {
      String column =
          broken.getLocation() == null ? "" : " at column " + broken.getLocation().getColumnNr();
      // What Jackson adds in brackets is about its own settings.
      String cause =
          broken
              .getOriginalMessage()
              .replaceFirst("(?s) \\((start marker|for |not recog).*|: enable `.*", "");
      throw new MalformedLineException(
          "not valid JSON" + column + " (" + cause + "): " + excerpt(text));
    } catch (NumberFormatException _) {
      throw new MalformedLineException("a number's exponent is out of range: " + excerpt(text));
    }
  }

  /** Whether these bytes are an incomplete JSON object, such as a crash leaves behind. */
  static boolean isCutShort(byte[] bytes, int from, int to) {
    try (JsonParser json = JSON.createNonBlockingByteArrayParser(ObjectReadContext.empty())) {
      ((ByteArrayFeeder) json.nonBlockingInputFeeder()).feedInput(bytes, from, to);
      if (json.nextToken() != JsonToken.START_OBJECT) {
        return false;
      }
      while (!json.streamReadContext().inRoot()) {
        if (json.nextToken() == JsonToken.NOT_AVAILABLE) {
          return true;
        }
      }
      return false;
    } catch (JacksonException _) {
      return false;
    }
  }

  private static CharBuffer decode(byte[] bytes, int from, int to) throws MalformedLineException {
    ByteBuffer in = ByteBuffer.wrap(bytes, from, to - from);
    CharBuffer out = CharBuffer.allocate(to - from);
    if (StandardCharsets.UTF_8.newDecoder().decode(in, out, true).isError()) {
      throw new MalformedLineException(
          "byte %s of the line, 0x%02X, is not UTF-8; save the trace as UTF-8, and not as UTF-16 or in a code page"
              .formatted(in.position() - from + 1, bytes[in.position()]));
    }
    return out;
  }

  private static String excerpt(CharBuffer text) {
    return EventFields.describeValue(new String(text.array(), 0, text.position()).strip());
  }

  private static EventFields object(JsonParser json) {
    var fields = new EventFields();
    for (String key = json.nextName(); key != null; key = json.nextName()) {
      EventField field = KEYS.get(key);
      json.nextToken();
      if (field == null) {
        json.skipChildren();
      } else {
        Object value = value(json);
        if (value != null) {
          fields.put(field, value);
        }
      }
    }
    return fields;
  }

  private static List<Object> list(JsonParser json) {
    var list = new ArrayList<Object>();
    while (json.nextToken() != JsonToken.END_ARRAY) {
      Object value = value(json);
      list.add(value == null ? JsonNull.VALUE : value);
    }
    return list;
  }

  private static @Nullable Object value(JsonParser json) {
    return switch (json.currentToken()) {
      case START_OBJECT -> object(json);
      case START_ARRAY -> list(json);
      case VALUE_STRING -> json.getString();
      case VALUE_TRUE, VALUE_FALSE -> json.getBooleanValue();
      case VALUE_NUMBER_INT ->
          json.getNumberType() == JsonParser.NumberType.BIG_INTEGER
              ? json.getDecimalValue()
              : (Object) json.getLongValue();
      case VALUE_NUMBER_FLOAT -> json.getDecimalValue();
      default -> null;
    };
  }
}
