package dev.weir.diff.format.hdf5;

import dev.weir.tensor.DataType;
import java.nio.ByteOrder;
import java.util.List;
import java.util.function.Predicate;

/** The type of a dataset's or an attribute's elements. Equal types have equal text. */
sealed interface Hdf5Type {
  /** The bytes of one element. */
  int size();

  /**
   * A type that Weir has.
   *
   * @param labels an enumeration's names and values; otherwise empty
   */
  record Numeric(DataType type, ByteOrder order, String labels) implements Hdf5Type {
    @Override
    public int size() {
      return type.bytes();
    }
  }

  /** A string of a fixed length. */
  record Text(int size) implements Hdf5Type {}

  /**
   * Bytes that Weir does not interpret.
   *
   * @param kind what they are, as a plural noun
   * @param definition the file's description of them, in hexadecimal
   */
  record Opaque(int size, String kind, String definition) implements Hdf5Type {}

  /** A pointer to an object, or to a region of one. */
  record Reference(int size, int kind) implements Hdf5Type {
    static final int OBJECT = 0;
    static final int REGION = 1;
  }

  /** A string or a list of variable length, whose elements are in the global heap. */
  record Sequence(int size, Hdf5Type element, boolean text) implements Hdf5Type {}

  record Array(int size, List<Long> shape, Hdf5Type element) implements Hdf5Type {}

  record Compound(int size, List<Member> members) implements Hdf5Type {}

  record Member(String name, int offset, Hdf5Type type) {}

  /** Whether this type, or one within it, passes a test. */
  default boolean contains(Predicate<Hdf5Type> test) {
    return test.test(this)
        || switch (this) {
          case Sequence sequence -> sequence.element.contains(test);
          case Array array -> array.element.contains(test);
          case Compound compound ->
              compound.members.stream().anyMatch(member -> member.type.contains(test));
          default -> false;
        };
  }

  /** Whether an element holds an address, which differs between two saves of the same values. */
  default boolean hasAddresses() {
    return contains(part -> part instanceof Sequence || part instanceof Reference);
  }

  default boolean isText() {
    return this instanceof Text || (this instanceof Sequence sequence && sequence.text);
  }
}
