package dev.weir.diff.compare;

import dev.weir.diff.compare.Pairing.TensorPair;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.result.UnreadInput.ByteComparison;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares unread input byte for byte. Thread-safe. */
final class UnreadComparer {

  /** Results by pair of storages, because many tensors may view one storage. */
  private final Map<List<Storage>, Boolean> cache = new ConcurrentHashMap<>();

  /** Whether either entry of a pair is unreadable. */
  static boolean appliesTo(TensorPair pair) {
    return unread(pair.expected()) != null || unread(pair.actual()) != null;
  }

  UnreadInput compare(TensorPair pair) throws IOException {
    List<TensorEntry.Unreadable> unread =
        Stream.of(pair.expected(), pair.actual())
            .map(UnreadComparer::unread)
            .filter(Objects::nonNull)
            .toList();
    TensorEntry.Unreadable representative =
        unread.stream()
            .filter(TensorEntry.Unreadable::couldHoldTensors)
            .findFirst()
            .orElse(unread.getFirst());
    ByteComparison bytes;
    if (pair.expected() == null || pair.actual() == null) {
      bytes = pair.actual() == null ? ByteComparison.ONLY_EXPECTED : ByteComparison.ONLY_ACTUAL;
    } else {
      bytes =
          unread.size() == 1
              ? ByteComparison.UNKNOWN
              : compareBytes(unread.getFirst().bytes(), unread.getLast().bytes());
    }
    TensorEntry named =
        Objects.requireNonNull(pair.expected() == null ? pair.actual() : pair.expected());
    return new UnreadInput(
        named.name(),
        pair.position(),
        representative.file(),
        representative.reason(),
        representative.couldHoldTensors(),
        bytes);
  }

  private ByteComparison compareBytes(@Nullable RawBytes one, @Nullable RawBytes other)
      throws IOException {
    if (one == null || other == null) {
      return ByteComparison.UNKNOWN;
    }
    boolean equal =
        one.description().equals(other.description()) && one.parts().size() == other.parts().size();
    try {
      for (int i = 0; equal && i < one.parts().size(); i++) {
        List<Storage> both = List.of(one.parts().get(i), other.parts().get(i));
        Boolean earlier = cache.get(both);
        equal = earlier != null ? earlier : RawBytes.areEqual(both.getFirst(), both.getLast());
        cache.put(both, equal);
      }
    } catch (AccessDeniedException _) {
      return ByteComparison.UNKNOWN;
    }
    return equal ? ByteComparison.EQUAL : ByteComparison.DIFFERENT;
  }

  private static TensorEntry.@Nullable Unreadable unread(@Nullable TensorEntry entry) {
    return entry != null && entry.content() instanceof TensorEntry.Unreadable content
        ? content
        : null;
  }
}
