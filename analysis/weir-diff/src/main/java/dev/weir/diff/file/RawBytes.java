package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.util.List;

/**
 * The bytes of input that Weir does not interpret. Two inputs count as the same if their
 * descriptions are equal and their parts hold the same bytes.
 *
 * @param description what gives the bytes their meaning, such as a data type and a shape
 */
public record RawBytes(String description, List<Storage> parts) {
  /** Bytes that need no description. */
  public static RawBytes of(Storage bytes) {
    return new RawBytes("", List.of(bytes));
  }
}
