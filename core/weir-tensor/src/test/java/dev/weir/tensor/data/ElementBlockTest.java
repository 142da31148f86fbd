package dev.weir.tensor.data;

import static dev.weir.tensor.data.TestTensors.hex;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ElementBlockTest {
  @ParameterizedTest
  @CsvSource({
    "BOOL, 02, 1",
    "INT8, 80, -128",
    "UINT8, ff, 255",
    "INT16, 0080, -32768",
    "UINT16, ffff, 65535",
    "INT32, feffffff, -2",
    "UINT32, feffffff, 4294967294",
    "INT64, 0000000000000080, -9223372036854775808",
    "UINT64, ffffffffffffffff, 18446744073709551615",
    "FLOAT8_E4M3FN, 7e, 448.0",
    "FLOAT8_E4M3FN, ff, NaN",
    "FLOAT8_E5M2, fc, -Infinity",
    "FLOAT8_E5M2, 3e, 1.5",
    "FLOAT16, ff7b, 65504.0",
    "BFLOAT16, 20c0, -2.5",
    "FLOAT32, cdcccc3d, 0.1",
    "FLOAT64, 9a9999999999b93f, 0.1",
    "COMPLEX64, 0000803f000000c0, 1.0-2.0j",
    "COMPLEX128, 000000000000f03f0000000000000840, 1.0+3.0j"
  })
  void everyTypeDecodesItsLittleEndianBytes(DataType type, String bytes, String value)
      throws IOException {
    assertThat(StoredTensor.packed(type, List.of(), hex(bytes)).at(0).text(type)).isEqualTo(value);
  }

  @Test
  void anIntegerBeyondADoubleHasAResidue() {
    var block = new ElementBlock(DataType.INT64, 2);

    block.load(MemorySegment.ofArray(new long[] {(1L << 53) + 1, Long.MAX_VALUE}));
    assertThat(block.realOnly).isFalse();
    assertThat(block.reals()).containsExactly(0x1p53, 0x1p63);
    assertThat(List.of(block.residue(0), block.residue(1))).containsExactly(1.0, -1.0);

    block.load(MemorySegment.ofArray(new long[] {-7}));
    assertThat(block.realOnly).isTrue();
    assertThat(block.length).isOne();
    assertThat(block.residue(0)).isZero();
  }

  @Test
  void aComplexElementIsFiniteOnlyIfBothComponentsAre() {
    var block = new ElementBlock(DataType.COMPLEX64, 3);

    block.load(MemorySegment.ofArray(new float[] {1, 2, 1, Float.NaN, 1, Float.POSITIVE_INFINITY}));

    assertThat(IntStream.range(0, 3).mapToObj(block::isFinite)).containsExactly(true, false, false);
    assertThat(IntStream.range(0, 3).mapToObj(block::isNan)).containsExactly(false, true, false);
  }

  @ParameterizedTest
  @CsvSource({
    "BFLOAT16, 1.00390625, 0x3F80",
    "BFLOAT16, 1.01171875, 0x3F82",
    "FLOAT16, 1.00048828125, 0x3C00",
    "FLOAT16, 65520, 0x7C00",
    "FLOAT32, 0.1, 0x3DCCCCCD",
    "BOOL, -3, 1"
  })
  void encodingRoundsToNearestWithTiesToEven(DataType type, double value, long bits) {
    assertThat(Floats.bitsOf(type, value)).isEqualTo(bits);
  }
}
