package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/**
 * A kernel's code for one driver, as it was passed to {@link dev.weir.runtime.Kernel.Builder}. It
 * is immutable.
 */
public sealed interface Body {
  /** The name of the kernel's function in it. */
  String entry();

  /** The forms that the CUDA driver accepts. */
  sealed interface Cuda extends Body {}

  /** OpenCL C, with options for its compiler. */
  record OpenCl(String source, String entry, String options) implements Body {
    /** Rejects a NUL character, at which C would cut the text short. */
    public OpenCl {
      requireNoNul("an OpenCL body", source, entry, options);
    }
  }

  /** CUDA C++, with options for its compiler. */
  record CudaSource(String source, String entry, String options) implements Cuda {
    /** Rejects a NUL character, at which C would cut the text short. */
    public CudaSource {
      requireNoNul("a CUDA body", source, entry, options);
    }
  }

  /** PTX. */
  record Ptx(String text, String entry) implements Cuda {
    /** Rejects a NUL character, at which C would cut the text short. */
    public Ptx {
      requireNoNul("a PTX body", text, entry);
    }
  }

  /** Compiled code. */
  record Binary(MemorySegment image, String entry) implements Cuda {
    /** Keeps a read-only copy. */
    public Binary {
      requireNoNul("an entry's name", entry);
      image = MemorySegment.ofArray(image.toArray(ValueLayout.JAVA_BYTE)).asReadOnly();
    }
  }

  private static void requireNoNul(String what, String... texts) {
    for (String text : texts) {
      if (text.indexOf(0) >= 0) {
        throw new IllegalArgumentException(what + " cannot hold a NUL character");
      }
    }
  }
}
