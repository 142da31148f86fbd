package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.runtime.DeviceException;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * The PTX, cubin or fatbin from which a module is loaded, and the name of the kernel's function in
 * it.
 */
record ModuleImage(MemorySegment bytes, String entry) {
  private static final int ELF_MAGIC = 0x464C_457F;
  private static final int FATBIN_MAGIC = 0xBA55_ED50;
  private static final int ELF_HEADER_BYTES = 64;
  private static final int FATBIN_HEADER_BYTES = 16;

  static ModuleImage ofPtx(String text, String entry) {
    return new ModuleImage(MemorySegment.ofArray(text.getBytes(UTF_8)), entry);
  }

  /** Throws unless the bytes are a complete cubin or fatbin. */
  static ModuleImage ofBinary(MemorySegment bytes, String entry) {
    requireComplete(ByteBuffer.wrap(bytes.toArray(JAVA_BYTE)).order(ByteOrder.LITTLE_ENDIAN));
    return new ModuleImage(bytes, entry);
  }

  /**
   * CUDA takes no length and reads as far as the header says, so it would overrun a truncated
   * image.
   */
  private static void requireComplete(ByteBuffer image) {
    int size = image.limit();
    long needed;
    if (size >= ELF_HEADER_BYTES && image.getInt(0) == ELF_MAGIC) {
      long programHeadersEnd = image.getLong(32) + (long) image.getChar(54) * image.getChar(56);
      long sectionHeadersEnd = image.getLong(40) + (long) image.getChar(58) * image.getChar(60);
      needed =
          Long.compareUnsigned(programHeadersEnd, sectionHeadersEnd) > 0
              ? programHeadersEnd
              : sectionHeadersEnd;
    } else if (size >= FATBIN_HEADER_BYTES && image.getInt(0) == FATBIN_MAGIC) {
      needed = image.getChar(6) + image.getLong(8);
    } else {
      throw new DeviceException(
          "its " + size + " bytes are neither a cubin nor a fatbin; give PTX to ptx(...)");
    }
    if (Long.compareUnsigned(needed, size) > 0) {
      throw new DeviceException(
          "its image is cut short: it has %s bytes of %s"
              .formatted(size, Long.toUnsignedString(needed)));
    }
  }
}
