package dev.weir.base.json;

import java.io.IOException;
import java.io.InputStream;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import tools.jackson.core.JacksonException;
import tools.jackson.core.JsonParser;
import tools.jackson.core.JsonToken;
import tools.jackson.core.ObjectReadContext;
import tools.jackson.core.StreamReadFeature;
import tools.jackson.core.json.JsonFactory;
import tools.jackson.core.json.JsonReadFeature;

/**
 * A value in a JSON document, together with its path. An accessor that finds the wrong type throws
 * an {@link IllegalArgumentException} that names the path, such as {@code ranks[2].pid}. An absent
 * member reads as null.
 */
public final class Json {
  /** Python writes bare NaN and Infinity. */
  private static final JsonFactory FACTORY =
      JsonFactory.builder()
          .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
          .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
          .build();

  private final @Nullable Object value;
  private final @Nullable Json parent;
  private final Object key;

  private Json(@Nullable Object value, @Nullable Json parent, Object key) {
    this.value = value;
    this.parent = parent;
    this.key = key;
  }

  /** Reads a whole document. */
  public static Json parse(InputStream in) {
    try (JsonParser parser = FACTORY.createParser(ObjectReadContext.empty(), in)) {
      if (parser.nextToken() == null) {
        throw new IllegalArgumentException("is empty, where JSON should be");
      }
      Object value = read(parser);
      if (parser.nextToken() != null) {
        throw new IllegalArgumentException("has more after its JSON value");
      }
      return new Json(value, null, "");
    } catch (JacksonException broken) {
      var at = broken.getLocation();
      throw new IllegalArgumentException(
          "is not valid JSON%s (%s)"
              .formatted(
                  at == null
                      ? ""
                      : (at.getLineNr() == 1 ? " at" : " at line " + at.getLineNr() + ",")
                          + " column "
                          + at.getColumnNr(),
                  String.valueOf(broken.getOriginalMessage())
                      .replaceFirst("(?s) ?\\((?:start marker|for \\w+ starting) at .*", "")),
          broken);
    }
  }

  /** Wraps values from another source, which are of the types that {@link #value} names. */
  public static Json of(@Nullable Object value) {
    return new Json(value, null, "");
  }

  /** Reads a file. */
  public static Json read(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return parse(in);
    }
  }

  /** Whether it is null or absent. */
  public boolean isNull() {
    return value == null;
  }

  /** The value as a map, list, string, boolean, {@link BigInteger} or double. */
  public @Nullable Object value() {
    return value;
  }

  /** A member of an object. */
  public Json get(String name) {
    return new Json(as(Map.class, "an object").get(name), this, name);
  }

  /** An object's members in document order, or none if it is null. */
  public Map<String, Json> members() {
    var members = new LinkedHashMap<String, Json>();
    if (value != null) {
      Map<?, ?> map = as(Map.class, "an object");
      map.forEach((name, member) -> members.put((String) name, new Json(member, this, name)));
    }
    return members;
  }

  /** A list's items, or none if it is null. */
  public List<Json> items() {
    var items = new ArrayList<Json>();
    if (value != null) {
      for (Object item : as(List.class, "a list")) {
        items.add(new Json(item, this, items.size()));
      }
    }
    return items;
  }

  /** A string. */
  public String string() {
    return as(String.class, "a string");
  }

  /** A string, or null. */
  public @Nullable String optionalString() {
    return value == null ? null : string();
  }

  /** A list of strings. */
  public List<String> strings() {
    return items().stream().map(Json::string).toList();
  }

  /** A non-negative integer that fits a long. */
  public long count() {
    if (value instanceof BigInteger whole && whole.signum() >= 0 && whole.bitLength() < Long.SIZE) {
      return whole.longValue();
    }
    throw unexpectedValue("a whole number from 0 to 2^63-1");
  }

  /** A {@link #count}, or zero if it is null. */
  public long countOrZero() {
    return value == null ? 0 : count();
  }

  /** A {@link #count} that must fit an int. */
  public int intCount() {
    if (count() > Integer.MAX_VALUE) {
      throw unexpectedValue("less than 2^31");
    }
    return (int) count();
  }

  /** A list of {@link #count}s, which must be present. */
  public List<Long> counts() {
    var _ = as(List.class, "a list");
    return items().stream().map(Json::count).toList();
  }

  /**
   * A number. Strict JSON has no non-finite numbers, so the strings {@code NaN}, {@code Infinity}
   * and {@code -Infinity} count too.
   */
  public double number() {
    return switch (value) {
      case Number number -> number.doubleValue();
      case String text when text.matches("NaN|-?Infinity") -> Double.parseDouble(text);
      case null, default -> throw unexpectedValue("a number");
    };
  }

  /** The exception that says that this value should have been {@code wanted}, such as "a list". */
  public IllegalArgumentException unexpectedValue(String wanted) {
    String shown =
        switch (value) {
          case null -> "missing";
          case Map<?, ?> _ -> "an object";
          case List<?> _ -> "a list";
          case String text -> '"' + text.substring(0, Math.min(text.length(), 60)) + '"';
          case BigInteger whole when whole.bitLength() > 128 ->
              new BigDecimal(whole).precision() + " digits long";
          default -> value.toString();
        };
    return new IllegalArgumentException(
        (parent == null ? "its JSON" : "field `" + path() + "`")
            + " must be %s, but is %s".formatted(wanted, shown));
  }

  private String path() {
    String above = parent == null || parent.parent == null ? "" : parent.path();
    return key instanceof Integer
        ? above + "[" + key + "]"
        : above + (above.isEmpty() ? "" : ".") + key;
  }

  private <T> T as(Class<T> type, String wanted) {
    if (value == null || !type.isInstance(value)) {
      throw unexpectedValue(wanted);
    }
    return type.cast(value);
  }

  private static @Nullable Object read(JsonParser parser) {
    return switch (parser.currentToken()) {
      case START_OBJECT -> {
        var members = new LinkedHashMap<String, @Nullable Object>();
        for (String name = parser.nextName(); name != null; name = parser.nextName()) {
          parser.nextToken();
          members.put(name, read(parser));
        }
        yield members;
      }
      case START_ARRAY -> {
        var items = new ArrayList<@Nullable Object>();
        while (parser.nextToken() != JsonToken.END_ARRAY) {
          items.add(read(parser));
        }
        yield items;
      }
      case VALUE_STRING -> parser.getString();
      case VALUE_NUMBER_INT -> parser.getBigIntegerValue();
      case VALUE_NUMBER_FLOAT -> parser.getDoubleValue();
      case VALUE_TRUE, VALUE_FALSE -> parser.getBooleanValue();
      default -> null;
    };
  }
}
