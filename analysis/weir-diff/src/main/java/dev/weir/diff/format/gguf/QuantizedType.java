package dev.weir.diff.format.gguf;

import static dev.weir.diff.format.gguf.FlatLayouts.FP4_LEVELS;
import static dev.weir.diff.format.gguf.FlatLayouts.IQ4_LEVELS;
import static dev.weir.diff.format.gguf.PackedCodes.levelsFrom;

import dev.weir.tensor.data.BlockStorage;
import dev.weir.tensor.data.Encoding;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.nio.ByteOrder;
import java.util.List;

/** The quantized types of ggml that Weir decodes, under ggml's names. */
@SuppressWarnings("ImmutableEnumChecker") // No layout changes.
enum QuantizedType {
  Q4_0(32, 18, 32, 0, new FlatLayouts.Nibbles(2, levelsFrom(-8))),
  Q4_1(32, 20, 32, 0, new FlatLayouts.NibblesWithOffset()),
  Q5_0(32, 22, 32, 0, new FlatLayouts.FiveBits(false)),
  Q5_1(32, 24, 32, 0, new FlatLayouts.FiveBits(true)),
  Q8_0(32, 34, 32, 0, new FlatLayouts.Bytes(2)),
  Q8_1(32, 36, 32, 0, new FlatLayouts.Bytes(4)),
  Q2_K(256, 84, 16, 80, new SuperBlockLayouts.TwoBits()),
  Q3_K(256, 110, 16, 108, new SuperBlockLayouts.ThreeBits()),
  Q4_K(256, 144, 32, 0, new SuperBlockLayouts.FourBits()),
  Q5_K(256, 176, 32, 0, new SuperBlockLayouts.FiveBits()),
  Q6_K(256, 210, 16, 208, new SuperBlockLayouts.SixBits()),
  Q8_K(256, 292, 32, 0, new FlatLayouts.Bytes(4)),
  IQ4_NL(32, 18, 32, 0, new FlatLayouts.Nibbles(2, IQ4_LEVELS)),
  IQ4_XS(256, 136, 32, 0, new SuperBlockLayouts.NonLinear()),
  MXFP4(32, 17, 32, 0, new FlatLayouts.Nibbles(1, FP4_LEVELS)),
  TQ1_0(256, 54, 32, 52, new FlatLayouts.Trits()),
  TQ2_0(256, 66, 32, 64, new FlatLayouts.TwoBits());

  final int blockLength;
  final int blockBytes;
  final int groupLength;

  /** Where a block keeps its unit, which is the scale of the whole block. */
  final int unitAt;

  final BlockLayout layout;

  QuantizedType(int blockLength, int blockBytes, int groupLength, int unitAt, BlockLayout layout) {
    this.blockLength = blockLength;
    this.blockBytes = blockBytes;
    this.groupLength = groupLength;
    this.unitAt = unitAt;
    this.layout = layout;
  }

  /** ggml's tools do not define a big-endian form of the three types that have a 32-bit field. */
  boolean supports(ByteOrder order) {
    return order == ByteOrder.LITTLE_ENDIAN || (this != Q5_0 && this != Q5_1 && this != Q8_K);
  }

  /** The values that some blocks stand for, which are decoded when they are read. */
  StoredTensor dequantize(List<Long> shape, Storage blocks, ByteOrder order, boolean weighted) {
    long length = Shapes.length(shape);
    var steps = new QuantizationSteps(this);
    return storage(blocks, length, order, this::decode)
        .tensor(shape)
        .withEncoding(
            Encoding.quantized(
                name(), steps.quantization(storage(blocks, length, order, steps), weighted)));
  }

  float unit(byte[] bytes, int at) {
    return switch (this) {
      case Q8_K -> Float.intBitsToFloat(BlockLayout.word(bytes, at));
      // Halved, since the levels are doubled.
      case MXFP4 -> Math.scalb(1f, Byte.toUnsignedInt(bytes[at]) - 128);
      default -> BlockLayout.half(bytes, at + unitAt);
    };
  }

  private void decode(byte[] bytes, int at, float[] values, int to) {
    float unit = unit(bytes, at);
    for (int group = 0, first = 0; first < blockLength; group++, first += groupLength) {
      float scale = layout.scale(bytes, at, group, unit);
      layout.decode(bytes, at, group, scale, layout.offset(bytes, at, group), values, to + first);
    }
  }

  private BlockStorage storage(
      Storage blocks, long length, ByteOrder order, BlockStorage.Decoder decoder) {
    BlockStorage.Decoder swapping =
        (bytes, at, values, to) -> {
          swapBytes(bytes, at);
          decoder.decode(bytes, at, values, to);
        };
    return new BlockStorage(
        blocks,
        blockBytes,
        blockLength,
        length,
        order == ByteOrder.BIG_ENDIAN ? swapping : decoder);
  }

  /** Swaps the bytes of a block's 16-bit fields, which start at its unit. */
  private void swapBytes(byte[] bytes, int at) {
    int fields =
        switch (this) {
          case MXFP4 -> 0;
          case Q4_1, Q2_K, Q4_K, Q5_K, IQ4_XS -> 2;
          default -> 1;
        };
    for (int low = at + unitAt; low < at + unitAt + 2 * fields; low += 2) {
      byte kept = bytes[low];
      bytes[low] = bytes[low + 1];
      bytes[low + 1] = kept;
    }
  }
}
