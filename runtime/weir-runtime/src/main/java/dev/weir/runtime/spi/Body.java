package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** A kernel's code for one driver, as {@link dev.weir.runtime.Kernel.Builder} was given it. */
public sealed interface Body {
  /** The name of the kernel's function in it. */
  String entry();

  /** What the CUDA driver takes. */
  sealed interface Cuda extends Body {}

  /** OpenCL C, with options for its compiler. */
  record OpenCl(String source, String entry, String options) implements Body {
    /** Refuses text that C would cut short. */
    public OpenCl {
      requireWhole("an OpenCL body", source, entry, options);
    }
  }

  /** CUDA C++, with options for its compiler. */
  record CudaSource(String source, String entry, String options) implements Cuda {
    /** Refuses text that C would cut short. */
    public CudaSource {
      requireWhole("a CUDA body", source, entry, options);
    }
  }

  /** PTX. */
  record Ptx(String text, String entry) implements Cuda {
    /** Refuses text that C would cut short. */
    public Ptx {
      requireWhole("a PTX body", text, entry);
    }
  }

  /** Compiled code. */
  record Binary(MemorySegment image, String entry) implements Cuda {
    /** Keeps a read-only copy. */
    public Binary {
      requireWhole("an entry's name", entry);
      image = MemorySegment.ofArray(image.toArray(ValueLayout.JAVA_BYTE)).asReadOnly();
    }
  }

  private static void requireWhole(String what, String... texts) {
    for (String text : texts) {
      if (text.indexOf(0) >= 0) {
        throw new IllegalArgumentException(what + " cannot hold a NUL character");
      }
    }
  }
}
