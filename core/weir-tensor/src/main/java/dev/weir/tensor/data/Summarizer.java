package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.math.BigInteger;
import java.util.HexFormat;
import java.util.function.LongConsumer;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** Sums a tensor up, block by block. {@code docs/reference/formats/dump.md} defines each figure. */
public final class Summarizer {
  /** 2^64 over the golden ratio, whose multiples spread evenly. */
  private static final long SPREAD = 0x9E37_79B9_7F4A_7C15L;

  private final DataType type;
  private final long @Nullable [] keys;
  private final long width;
  private final CRC32 crc = new CRC32();

  private long seen;
  private long keyedChecksum;
  private long nan;
  private long positive;
  private long negative;
  private BigInteger wholeSum = BigInteger.ZERO;
  private double realSum;
  private double imaginarySum;
  private double norm;
  private double probe;
  private final Extreme least = new Extreme(-1);
  private final Extreme greatest = new Extreme(1);

  /**
   * Readies for one tensor.
   *
   * @param keys for a table, each row's key; then no figure depends on the order of the rows
   */
  public Summarizer(DataType type, long length, long @Nullable [] keys) {
    this.type = type;
    this.keys = keys;
    width = keys == null || keys.length == 0 ? 1 : length / keys.length;
  }

  /** Reads a whole tensor, and tells {@code progress} how many elements as it goes. */
  public static Summary of(StoredTensor tensor, @Nullable StoredTensor keys, LongConsumer progress)
      throws IOException {
    var summarizer =
        new Summarizer(tensor.type(), tensor.length(), keys == null ? null : keys.toLongArray());
    try (var cursor = new TensorReader(tensor, 0, tensor.length())) {
      while (cursor.advance()) {
        summarizer.add(cursor.block);
        progress.accept(cursor.block.length);
      }
    }
    return summarizer.summary();
  }

  /** Takes the next elements, whose bytes must be native memory. */
  public void add(ElementBlock block) {
    crc.update(block.bytes.asByteBuffer());
    double real = 0;
    double imaginary = 0;
    double squares = 0;
    double signed = 0;
    for (int i = 0; i < block.length; i++) {
      double x = block.real(i);
      double y = block.imaginary(i);
      long place = keys == null ? seen + i : placeInTable(keys, block, i);
      if (block.isFinite(i)) {
        real += x;
        imaginary += y;
        squares += x * x + y * y;
        signed += (x + y) * (double) (1 | ((place + 1) * (place + 1) * SPREAD) >> 63);
        least.offer(block, i);
        greatest.offer(block, i);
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
    probe += signed;
    norm = Math.hypot(norm, NormScaling.isSafe(squares) ? Math.sqrt(squares) : scaledNorm(block));
    if (type.isIntegral()) {
      addExactly(block);
    }
    seen += block.length;
  }

  /** The figures of what it has taken. */
  public Summary summary() {
    Scalar sum =
        type.isIntegral()
            ? new Scalar.Whole(wholeSum)
            : type.isComplex()
                ? new Scalar.Complex(realSum, imaginarySum)
                : new Scalar.Real(realSum);
    return new Summary(
        least.value(),
        greatest.value(),
        sum,
        norm,
        probe,
        new Summary.NonFinite(nan, positive, negative),
        keys == null
            ? "crc32:" + HexFormat.of().toHexDigits((int) crc.getValue())
            : "keyed:" + HexFormat.of().toHexDigits(keyedChecksum));
  }

  /** Also adds the element to the table's checksum. */
  private long placeInTable(long[] rowKeys, ElementBlock block, int i) {
    long place = rowKeys[(int) ((seen + i) / width)] * width + (seen + i) % width;
    long bits =
        type.isIntegral()
            ? block.integer(i)
            : Double.doubleToLongBits(block.real(i))
                + mix(Double.doubleToLongBits(block.imaginary(i)));
    keyedChecksum += mix(mix(place + 1) ^ bits);
    return place;
  }

  private static long mix(long bits) {
    long mixed = (bits ^ (bits >>> 32)) * SPREAD;
    return (mixed ^ (mixed >>> 32)) * SPREAD;
  }

  private void addExactly(ElementBlock block) {
    long high = 0;
    long low = 0;
    for (int i = 0; i < block.length; i++) {
      long bits = block.integer(i);
      high += type == DataType.UINT64 ? bits >>> 32 : bits >> 32;
      low += bits & 0xFFFF_FFFFL;
    }
    wholeSum = wholeSum.add(BigInteger.valueOf(high).shiftLeft(32)).add(BigInteger.valueOf(low));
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

  /** The least or the greatest element. Complex numbers have no order, and so neither. */
  private static final class Extreme {
    private final double direction;
    private double bound = Double.NEGATIVE_INFINITY;
    private double residue;
    private @Nullable Scalar value;

    Extreme(double direction) {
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
