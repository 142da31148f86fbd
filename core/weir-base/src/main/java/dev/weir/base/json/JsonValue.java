package dev.weir.base.json;

/** A type that {@link JsonWriter} can write, since it says what stands for it in JSON. */
public interface JsonValue {
  /** A string, number, boolean, list or map. */
  Object toJson();
}
