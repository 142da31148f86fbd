package dev.weir.tensor.data;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/**
 * Copies a whole tensor into memory. A large one is divided among threads, since one core can
 * neither fault pages in nor copy them as fast as the memory allows.
 */
final class TensorCopier {
  /** The least that pays for a thread. */
  private static final long BYTES_PER_THREAD = 16 << 20;

  /** With more, memory bandwidth is the limit. */
  private static final int MAX_THREADS = 8;

  private TensorCopier() {}

  static void copy(StoredTensor tensor, MemorySegment into) {
    if (into.byteSize() != tensor.bytes() || into.isReadOnly()) {
      throw new IllegalArgumentException(
          "cannot copy %s into %s bytes%s; it needs exactly %s writable bytes"
              .formatted(
                  tensor,
                  into.byteSize(),
                  into.isReadOnly() ? " that are read-only" : "",
                  tensor.bytes()));
    }
    int cores = Math.min(MAX_THREADS, Runtime.getRuntime().availableProcessors());
    try {
      copy(tensor, into, Math.clamp(into.byteSize() / BYTES_PER_THREAD, 1, cores));
    } catch (IOException failure) {
      throw new UncheckedIOException(failure.getMessage(), failure);
    }
  }

  /** No thread writes the segment after this has returned or thrown. */
  static void copy(StoredTensor tensor, MemorySegment into, int parts) throws IOException {
    if (parts == 1
        || !tensor.isSeekable()
        || tensor.storage.isConfined()
        || MemoryStorage.isConfined(into)) {
      copyPart(tensor, into, 0, 1);
      return;
    }
    List<Future<?>> others = new ArrayList<>();
    try (ExecutorService threads =
        Executors.newThreadPerTaskExecutor(
            Thread.ofPlatform().daemon().name("weir-copy-", 1).factory())) {
      for (int next = 1; next < parts; next++) {
        int part = next;
        others.add(
            threads.submit(
                () -> {
                  copyPart(tensor, into, part, parts);
                  return part;
                }));
      }
      copyPart(tensor, into, 0, parts);
    }
    for (Future<?> other : others) {
      if (other.state() != Future.State.SUCCESS) {
        rethrow(other.exceptionNow());
      }
    }
  }

  private static void copyPart(StoredTensor tensor, MemorySegment into, int part, int parts)
      throws IOException {
    long from = tensor.length() * part / parts;
    long to = tensor.length() * (part + 1) / parts;
    int width = tensor.type().bytes();
    try (var reader = new TensorReader(tensor, from, to)) {
      reader.read(into.asSlice(from * width, (to - from) * width));
    }
  }

  private static void rethrow(Throwable failure) throws IOException {
    switch (failure) {
      case IOException unreadable -> throw unreadable;
      case RuntimeException unchecked -> throw unchecked;
      default -> throw (Error) failure;
    }
  }
}
