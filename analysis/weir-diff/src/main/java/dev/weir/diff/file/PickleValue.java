package dev.weir.diff.file;

import java.util.ArrayList;
import java.util.List;

/**
 * What a pickle would have made, as data: nothing in it is looked up or called. It may contain
 * itself, so it has only identity. Its parts are other such, {@link Name}s, {@link Blob}s, strings,
 * numbers and booleans, or else {@link #OPAQUE}.
 */
final class PickleValue {
  /** None, or anything else that says nothing about a tensor. */
  static final Object OPAQUE = new Object();

  /** A class or a function. */
  record Name(String module, String name) {}

  /** Bytes, or a text that is too long to keep or is no UTF-8, by its SHA-256. */
  record Blob(String digest) {}

  /** What would have been called to make it; for a plain list, tuple or dict, nothing. */
  final Object callee;

  /** Those of the call. */
  final List<Object> arguments;

  /** A sequence's items. */
  final List<Object> items = new ArrayList<>(0);

  /** A mapping's keys and values, in turn. */
  final List<Object> pairs = new ArrayList<>(0);

  /** An object's attributes. */
  Object state = OPAQUE;

  /** Its items are the id of something that is stored outside the pickle. */
  boolean persistent;

  PickleValue(Object callee, List<Object> arguments) {
    this.callee = callee;
    this.arguments = arguments;
  }

  static PickleValue of(List<Object> items) {
    var sequence = new PickleValue(OPAQUE, List.of());
    sequence.items.addAll(items);
    return sequence;
  }

  /** A sequence's items, or none for anything else. */
  static List<Object> itemsOf(Object value) {
    return value instanceof PickleValue sequence ? sequence.items : List.of();
  }
}
