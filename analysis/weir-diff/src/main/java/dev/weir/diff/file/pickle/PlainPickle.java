package dev.weir.diff.file.pickle;

import java.io.IOException;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Reads a pickle of plain data into the values that JSON has: maps with string keys, lists,
 * strings, {@link BigInteger}s, doubles and booleans. Anything else becomes null, and so does an
 * empty container, since an empty list and an empty dict look alike.
 */
public final class PlainPickle {
  private static final int MAX_FLAT_PARTS = 8;

  private final PickleBudget budget;

  /** Small dicts of plain values, such as a stack's frames, which a pickle shares many times. */
  private final IdentityHashMap<PickleValue, Object> flatMappings = new IdentityHashMap<>();

  private PlainPickle(PickleBudget budget) {
    this.budget = budget;
  }

  /**
   * Reads one pickle, without running any of its code.
   *
   * @throws IllegalArgumentException if it is damaged, or past a limit
   */
  public static @Nullable Object read(PickleInput in) throws IOException {
    Object value = new Unpickler(in).load();
    return new PlainPickle(new PickleBudget(in.position())).convert(value, 0);
  }

  private @Nullable Object convert(Object value, int depth) {
    budget.countVisit(depth);
    return switch (value) {
      case String _, BigInteger _, Double _, Boolean _ -> value;
      case Long number -> BigInteger.valueOf(number);
      case PickleValue mapping when !mapping.pairs.isEmpty() -> mapping(mapping, depth);
      case PickleValue sequence when !sequence.items.isEmpty() -> list(sequence.items, depth);
      default -> null;
    };
  }

  private Object mapping(PickleValue mapping, int depth) {
    List<Object> pairs = mapping.pairs;
    boolean flat =
        pairs.size() <= MAX_FLAT_PARTS && pairs.stream().noneMatch(PickleValue.class::isInstance);
    Object known = flat ? flatMappings.get(mapping) : null;
    if (known != null) {
      return known;
    }
    Map<String, @Nullable Object> members = LinkedHashMap.newLinkedHashMap(pairs.size() / 2);
    for (int i = 0; i < pairs.size(); i += 2) {
      Object member = convert(pairs.get(i + 1), depth + 1);
      if (pairs.get(i) instanceof String || pairs.get(i) instanceof Long) {
        members.put(pairs.get(i).toString(), member);
      }
    }
    if (flat) {
      flatMappings.put(mapping, members);
    }
    return members;
  }

  private List<@Nullable Object> list(List<Object> items, int depth) {
    var list = new ArrayList<@Nullable Object>(items.size());
    for (Object item : items) {
      list.add(convert(item, depth + 1));
    }
    return list;
  }
}
