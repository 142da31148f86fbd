package dev.weir.diff.compare;

import dev.weir.diff.compare.Pairing.Pair;
import dev.weir.diff.compare.UnreadInput.Bytes;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.source.TensorEntry;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.AccessDeniedException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compares by their bytes the things whose values cannot be compared. Any thread may use it. */
final class UnreadComparer {
  private static final long BUFFER_BYTES = 256 << 10;

  /** Many tensors may view one storage. */
  private final Map<List<Storage>, Boolean> known = new ConcurrentHashMap<>();

  /** Whether either of the two has no numbers. */
  static boolean takes(Pair pair) {
    return unread(pair.expected()) != null || unread(pair.actual()) != null;
  }

  UnreadInput judge(Pair pair) throws IOException {
    List<TensorEntry.Unreadable> unread =
        Stream.of(pair.expected(), pair.actual())
            .map(UnreadComparer::unread)
            .filter(Objects::nonNull)
            .toList();
    TensorEntry.Unreadable worst =
        unread.stream()
            .filter(TensorEntry.Unreadable::couldHoldTensors)
            .findFirst()
            .orElse(unread.getFirst());
    Bytes bytes;
    if (pair.expected() == null || pair.actual() == null) {
      bytes = pair.actual() == null ? Bytes.ONLY_EXPECTED : Bytes.ONLY_ACTUAL;
    } else {
      bytes =
          unread.size() == 1
              ? Bytes.UNKNOWN
              : compare(unread.getFirst().bytes(), unread.getLast().bytes());
    }
    TensorEntry named =
        Objects.requireNonNull(pair.expected() == null ? pair.actual() : pair.expected());
    return new UnreadInput(
        named.name(), pair.place(), worst.file(), worst.why(), worst.couldHoldTensors(), bytes);
  }

  private Bytes compare(@Nullable RawBytes one, @Nullable RawBytes other) throws IOException {
    if (one == null || other == null) {
      return Bytes.UNKNOWN;
    }
    boolean equal =
        one.description().equals(other.description()) && one.parts().size() == other.parts().size();
    try {
      for (int i = 0; equal && i < one.parts().size(); i++) {
        List<Storage> both = List.of(one.parts().get(i), other.parts().get(i));
        Boolean earlier = known.get(both);
        equal = earlier != null ? earlier : areEqual(both.getFirst(), both.getLast());
        known.put(both, equal);
      }
    } catch (AccessDeniedException _) {
      return Bytes.UNKNOWN;
    }
    return equal ? Bytes.EQUAL : Bytes.DIFFERENT;
  }

  private static boolean areEqual(Storage one, Storage other) throws IOException {
    long size = one.size();
    if (size != other.size()) {
      return false;
    }
    try (Storage.Reader first = one.open();
        Storage.Reader second = other.open();
        Arena arena = Arena.ofConfined()) {
      MemorySegment ours = arena.allocate(Math.min(BUFFER_BYTES, size));
      MemorySegment theirs = arena.allocate(ours.byteSize());
      for (long at = 0; at < size; at += BUFFER_BYTES) {
        long count = Math.min(BUFFER_BYTES, size - at);
        first.read(at, ours.asSlice(0, count));
        second.read(at, theirs.asSlice(0, count));
        if (MemorySegment.mismatch(ours, 0, count, theirs, 0, count) >= 0) {
          return false;
        }
      }
    }
    return true;
  }

  private static TensorEntry.@Nullable Unreadable unread(@Nullable TensorEntry entry) {
    return entry != null && entry.content() instanceof TensorEntry.Unreadable content
        ? content
        : null;
  }
}
