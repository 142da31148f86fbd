package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

class BlockStorageTest {
  /** Blocks of a scale and three codes. The last block is partly used. */
  private static BlockStorage scaled(byte[] blocks, long length) {
    return new BlockStorage(
        new MemoryStorage(MemorySegment.ofArray(blocks)),
        4,
        3,
        length,
        (bytes, from, values, to) -> {
          for (int i = 0; i < 3; i++) {
            values[to + i] = bytes[from] * bytes[from + 1 + i];
          }
        });
  }

  @Test
  void anyRangeOfBytesCanBeReadInAnyOrder() throws IOException {
    var random = new Random(1);
    byte[] blocks = new byte[4 * 20_000];
    random.nextBytes(blocks);
    float[] expected = new float[3 * 20_000 - 1];
    for (int i = 0; i < expected.length; i++) {
      expected[i] = blocks[i / 3 * 4] * blocks[i / 3 * 4 + 1 + i % 3];
    }
    BlockStorage storage = scaled(blocks, expected.length);
    try (Storage.Reader reader = storage.open();
        Arena arena = Arena.ofConfined()) {
      for (int round = 0; round < 100; round++) {
        long offset = random.nextLong(storage.size());
        long left = storage.size() - offset;
        MemorySegment read =
            arena.allocate(random.nextLong(1 + (round % 2 == 0 ? left : Math.min(left, 40))));
        reader.read(offset, read);
        assertThat(read.toArray(JAVA_BYTE))
            .isEqualTo(
                MemorySegment.ofArray(expected)
                    .asSlice(offset, read.byteSize())
                    .toArray(JAVA_BYTE));
      }
    }
  }

  @Test
  void theValuesHaveStridedViews() {
    StoredTensor tensor = scaled(new byte[] {2, 1, 2, 3, -1, 4, 5, 6}, 6).tensor(List.of(2L, 3L));
    assertThat(tensor.transposed().toDoubleArray()).containsExactly(2, -4, 4, -5, 6, -6);
  }

  @Test
  void tooFewBlocksAreRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> scaled(new byte[4], 4))
        .withMessage("4 values take 8 bytes, and there are 4");
  }
}
