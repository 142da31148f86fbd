package dev.weir.base.json;

/** A type that converts itself to something that {@link JsonWriter} can write. */
public interface JsonValue {
  /** A string, number, boolean, list or map. */
  Object toJson();
}
