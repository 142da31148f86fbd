package dev.weir.diff.file.pickle;

import java.util.ArrayList;
import java.util.List;

/**
 * A description of the object that unpickling would create. Nothing is imported or called.
 *
 * <p>A value may contain itself, so values are compared by identity. Its parts are other {@code
 * PickleValue}s, {@link GlobalName}s, {@link Blob}s, strings, numbers, booleans and {@link
 * #OPAQUE}.
 */
public final class PickleValue {
  /** Stands for {@code None}, and for anything else that is irrelevant to tensors. */
  public static final Object OPAQUE = new Object();

  /** A reference to a Python class or function. */
  public record GlobalName(String module, String name) {}

  /**
   * A byte string, or a string that is too long to keep or is not valid UTF-8.
   *
   * @param digest its SHA-256
   * @param start the offset of its bytes in the pickle
   * @param latin1Chars how many characters it has, if it is a string of Latin-1 ones; otherwise -1
   */
  public record Blob(String digest, long start, long size, long latin1Chars) {}

  /**
   * What would have been called to create the object; {@link #OPAQUE} for a list, tuple or dict.
   */
  public final Object callee;

  /** The arguments of that call. */
  public final List<Object> arguments;

  /** A sequence's items. */
  public final List<Object> items = new ArrayList<>(0);

  /** A mapping's keys and values, alternating. */
  public final List<Object> pairs = new ArrayList<>(0);

  /** An object's attributes. */
  public Object state = OPAQUE;

  /** Whether this is a persistent id: its items identify something stored outside the pickle. */
  public boolean persistent;

  PickleValue(Object callee, List<Object> arguments) {
    this.callee = callee;
    this.arguments = arguments;
  }

  static PickleValue of(List<Object> items) {
    var sequence = new PickleValue(OPAQUE, List.of());
    sequence.items.addAll(items);
    return sequence;
  }

  /** The class or function that would have been called, or an empty name if there is none. */
  public GlobalName called() {
    return callee instanceof GlobalName name ? name : new GlobalName("", "");
  }

  /** A sequence's items, or an empty list for any other value. */
  public static List<Object> itemsOf(Object value) {
    return value instanceof PickleValue sequence ? sequence.items : List.of();
  }
}
