package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.math.BigInteger;
import java.util.HexFormat;
import java.util.function.LongConsumer;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * Computes a tensor's {@link Summary}, block by block. {@code docs/reference/formats/dump.md}
 * defines each statistic.
 */
public final class Summarizer {
  /** 2^64 divided by the golden ratio, whose multiples are evenly distributed. */
  private static final long GOLDEN_RATIO = 0x9E37_79B9_7F4A_7C15L;

  private final DataType type;
  private final long @Nullable [] keys;
  private final long rowLength;
  private final CRC32 crc = new CRC32();
  private final SketchAccumulator sketch;

  private long elementCount;
  private long keyedChecksum;
  private long nan;
  private long positive;
  private long negative;
  private BigInteger integerSum = BigInteger.ZERO;
  private double realSum;
  private double imaginarySum;
  private double norm;
  private double signedSum;
  private final Extremum min = new Extremum(-1);
  private final Extremum max = new Extremum(1);

  /**
   * Creates a summarizer for one tensor.
   *
   * @param keys for a table, each row's key, which makes the statistics independent of the row
   *     order
   */
  public Summarizer(DataType type, long length, long @Nullable [] keys) {
    this.type = type;
    this.keys = keys;
    rowLength = keys == null || keys.length == 0 ? 1 : length / keys.length;
    sketch = new SketchAccumulator(keys == null ? length : Long.MAX_VALUE);
  }

  /** Summarizes a whole tensor, and passes each block's length to {@code progress}. */
  public static Summary of(StoredTensor tensor, @Nullable StoredTensor keys, LongConsumer progress)
      throws IOException {
    var summarizer =
        new Summarizer(tensor.type(), tensor.length(), keys == null ? null : keys.toLongArray());
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      while (reader.advance()) {
        summarizer.add(reader.block);
        progress.accept(reader.block.length);
      }
    }
    return summarizer.summary();
  }

  /** Adds the next block, whose bytes must be in native memory. */
  public void add(ElementBlock block) {
    crc.update(block.bytes.asByteBuffer());
    double real = 0;
    double imaginary = 0;
    double squares = 0;
    double signedBlockSum = 0;
    for (int i = 0; i < block.length; i++) {
      double x = block.real(i);
      double y = block.imaginary(i);
      long flatIndex = keys == null ? elementCount + i : addKeyedElement(keys, block, i);
      if (block.isFinite(i)) {
        real += x;
        imaginary += y;
        squares += x * x + y * y;
        double signed =
            (x + y) * (double) (1 | ((flatIndex + 1) * (flatIndex + 1) * GOLDEN_RATIO) >> 63);
        signedBlockSum += signed;
        sketch.add(flatIndex, signed);
        min.offer(block, i);
        max.offer(block, i);
      } else if (block.isNan(i)) {
        nan++;
      } else if ((Double.isFinite(x) ? y : x) > 0) {
        positive++;
      } else {
        negative++;
      }
    }
    realSum += real;
    imaginarySum += imaginary;
    signedSum += signedBlockSum;
    norm = Math.hypot(norm, NormScaling.isSafe(squares) ? Math.sqrt(squares) : scaledNorm(block));
    if (type.isIntegral()) {
      addExactly(block);
    }
    elementCount += block.length;
  }

  /** The statistics of the blocks added so far. */
  public Summary summary() {
    Scalar sum =
        type.isIntegral()
            ? new Scalar.Integral(integerSum)
            : type.isComplex()
                ? new Scalar.Complex(realSum, imaginarySum)
                : new Scalar.Real(realSum);
    return new Summary(
        min.value(),
        max.value(),
        sum,
        norm,
        signedSum,
        new Summary.NonFinite(nan, positive, negative),
        keys == null
            ? "crc32:" + HexFormat.of().toHexDigits((int) crc.getValue())
            : "keyed:" + HexFormat.of().toHexDigits(keyedChecksum),
        sketch.sketch());
  }

  /**
   * Adds an element to the table's checksum, and returns an index that depends on its key and not
   * on its row.
   */
  private long addKeyedElement(long[] rowKeys, ElementBlock block, int i) {
    long flatIndex =
        rowKeys[(int) ((elementCount + i) / rowLength)] * rowLength
            + (elementCount + i) % rowLength;
    long bits =
        type.isIntegral()
            ? block.integer(i)
            : Double.doubleToLongBits(block.real(i))
                + mix(Double.doubleToLongBits(block.imaginary(i)));
    keyedChecksum += mix(mix(flatIndex + 1) ^ bits);
    return flatIndex;
  }

  static long mix(long bits) {
    long mixed = (bits ^ (bits >>> 32)) * GOLDEN_RATIO;
    return (mixed ^ (mixed >>> 32)) * GOLDEN_RATIO;
  }

  private void addExactly(ElementBlock block) {
    long high = 0;
    long low = 0;
    for (int i = 0; i < block.length; i++) {
      long bits = block.integer(i);
      high += type == DataType.UINT64 ? bits >>> 32 : bits >> 32;
      low += bits & 0xFFFF_FFFFL;
    }
    integerSum =
        integerSum.add(BigInteger.valueOf(high).shiftLeft(32)).add(BigInteger.valueOf(low));
  }

  private static double scaledNorm(ElementBlock block) {
    double scale = NormScaling.of(block);
    double squares = 0;
    for (int i = 0; i < block.length; i++) {
      if (block.isFinite(i)) {
        double x = block.real(i) / scale;
        double y = block.imaginary(i) / scale;
        squares += x * x + y * y;
      }
    }
    return Math.sqrt(squares) * scale;
  }

  /** Tracks a minimum or a maximum. Complex numbers are unordered, and have neither. */
  private static final class Extremum {
    private final double direction;
    private double bound = Double.NEGATIVE_INFINITY;
    private double residue;
    private @Nullable Scalar value;

    Extremum(double direction) {
      this.direction = direction;
    }

    void offer(ElementBlock block, int i) {
      double x = direction * block.real(i);
      if (x > bound || (x == bound && direction * block.residue(i) > residue)) {
        bound = x;
        residue = direction * block.residue(i);
        value = block.value(i);
      }
    }

    @Nullable Scalar value() {
      return value instanceof Scalar.Complex ? null : value;
    }
  }
}
