package dev.weir.runtime;

import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;

/**
 * The elements of a buffer or a slice, as a CPU kernel or the host sees them. A view is valid only
 * during the call that receives it.
 *
 * <p>An index out of bounds, a write to a read-only view, and an accessor of the wrong type each
 * throw an exception that names the buffer.
 */
public interface View {
  /** The type of its elements. */
  DataType type();

  /** How many elements it has. */
  long length();

  /**
   * The same bytes, for bulk and native calls; read-only if this is. Like the view, the segment is
   * valid only during the call that received the view. Other threads may use it meanwhile, unless
   * it is a group's local memory.
   *
   * <p>An access to the segment, or to a slice or a {@code ByteBuffer} of it, throws {@link
   * IllegalStateException} once the host's action has returned, or the kernel's launch has ended.
   * That check needs native access for this module: without {@code --enable-native-access} Java
   * prints a warning, and under {@code --illegal-native-access=deny} there is no check.
   */
  MemorySegment segment();

  /** Reads an element of type int8 or uint8. */
  byte getByte(long index);

  /** Writes an element of type int8 or uint8. */
  void setByte(long index, byte value);

  /** Reads an element of type int16 or uint16, or the bits of a float16 or bfloat16. */
  short getShort(long index);

  /** Writes an element of type int16 or uint16, or the bits of a float16 or bfloat16. */
  void setShort(long index, short value);

  /** Reads an element of type int32 or uint32. */
  int getInt(long index);

  /** Writes an element of type int32 or uint32. */
  void setInt(long index, int value);

  /** Reads an element of type int64 or uint64. */
  long getLong(long index);

  /** Writes an element of type int64 or uint64. */
  void setLong(long index, long value);

  /** Reads an element of type float32, float16 or bfloat16. */
  float getFloat(long index);

  /** Writes an element of type float32, or the nearest float16 or bfloat16. */
  void setFloat(long index, float value);

  /** Reads an element of type float64. */
  double getDouble(long index);

  /** Writes an element of type float64. */
  void setDouble(long index, double value);
}
