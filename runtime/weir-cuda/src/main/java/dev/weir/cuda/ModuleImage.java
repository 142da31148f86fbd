package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** What a module is loaded from, and the name of the kernel's function in it. */
record ModuleImage(MemorySegment bytes, String entry) {
  private static final int ELF = 0x464C_457F;
  private static final int FATBIN = 0xBA55_ED50;
  private static final int ELF_HEADER_BYTES = 64;
  private static final int FATBIN_HEADER_BYTES = 16;

  static ModuleImage of(Kernel kernel, int architecture) {
    Body.Cuda body =
        kernel
            .cudaBody()
            .orElseThrow(
                () ->
                    new DeviceException(
                        "it has no body for CUDA; give it one with cuda(...), ptx(...) or cubin(...)"));
    return switch (body) {
      case Body.CudaSource source -> NvrtcCache.of(kernel, source, architecture);
      case Body.Ptx(String text, String entry) ->
          new ModuleImage(MemorySegment.ofArray(text.getBytes(UTF_8)), entry);
      case Body.Binary(MemorySegment bytes, String entry) -> {
        requireWhole(ByteBuffer.wrap(bytes.toArray(JAVA_BYTE)).order(ByteOrder.LITTLE_ENDIAN));
        yield new ModuleImage(bytes, entry);
      }
    };
  }

  /** CUDA is told no length, and reads as far as an image's header says. */
  private static void requireWhole(ByteBuffer image) {
    int size = image.limit();
    long needed;
    if (size >= ELF_HEADER_BYTES && image.getInt(0) == ELF) {
      long programs = image.getLong(32) + (long) image.getChar(54) * image.getChar(56);
      long sections = image.getLong(40) + (long) image.getChar(58) * image.getChar(60);
      needed = Long.compareUnsigned(programs, sections) > 0 ? programs : sections;
    } else if (size >= FATBIN_HEADER_BYTES && image.getInt(0) == FATBIN) {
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
