package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import dev.weir.vendor.binding.NativeLibrary;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Compiles CUDA C++ with NVRTC. The latest results are kept, for all devices of the process. */
final class NvrtcCache {
  private static final int MOST_KEPT = 256;

  private record Key(String source, String entry, String options, int architecture) {}

  private static final SequencedMap<Key, ModuleImage> KEPT = new LinkedHashMap<>(16, 0.75f, true);

  private NvrtcCache() {}

  static ModuleImage of(Kernel kernel, Body.CudaSource body, int architecture) {
    var signature = new Signature(kernel, body.entry());
    var key =
        new Key(body.source() + signature.check(), body.entry(), body.options(), architecture);
    ModuleImage kept = recall(key);
    return kept != null ? kept : keep(key, compile(key, signature));
  }

  private static synchronized @Nullable ModuleImage recall(Key key) {
    return KEPT.get(key);
  }

  private static synchronized ModuleImage keep(Key key, ModuleImage image) {
    KEPT.put(key, image);
    if (KEPT.size() > MOST_KEPT) {
      KEPT.pollFirstEntry();
    }
    return image;
  }

  private static ModuleImage compile(Key key, Signature signature) {
    Toolkit.preloadBuiltins();
    try (Arena arena = Arena.ofConfined()) {
      long source = arena.allocateFrom(key.source).address();
      long program = Rtc.CREATE.make(source, arena.allocateFrom("source.cu").address(), 0, 0, 0);
      try {
        long entry = arena.allocateFrom(key.entry).address();
        Rtc.ADD_NAME.call(program, entry);
        long[] options =
            optionsOf(key).stream().mapToLong(each -> arena.allocateFrom(each).address()).toArray();
        int status =
            Rtc.COMPILE.status(
                program, options.length, arena.allocateFrom(JAVA_LONG, options).address());
        if (status != 0) {
          String log =
              new String(fetch(Rtc.LOG_SIZE, Rtc.LOG, program), UTF_8).replace("\0", "").strip();
          throw new DeviceException(
              signature
                  .mismatchIn(log)
                  .orElse(
                      "nvrtcCompileProgram failed with "
                          + Rtc.COMPILE.explain(status)
                          + ":\n"
                          + log));
        }
        byte[] cubin = fetch(Rtc.CUBIN_SIZE, Rtc.CUBIN, program);
        return new ModuleImage(
            MemorySegment.ofArray(cubin.length > 0 ? cubin : fetch(Rtc.PTX_SIZE, Rtc.PTX, program)),
            NativeLibrary.textAt(Rtc.LOWERED_NAME.ask(program, entry)));
      } finally {
        var _ = Rtc.DESTROY.status(arena.allocateFrom(JAVA_LONG, program).address());
      }
    }
  }

  /** A cubin where NVRTC knows the GPU, since an older driver cannot read a newer NVRTC's PTX. */
  private static List<String> optionsOf(Key key) {
    var options = new ArrayList<String>();
    Pattern.compile("\\S+")
        .matcher(key.options)
        .results()
        .forEach(word -> options.add(word.group()));
    if (options.stream().noneMatch(word -> word.matches("(-arch|--gpu-architecture)\\b.*"))) {
      int known = newestKnownUpTo(key.architecture);
      options.add("--gpu-architecture=" + (known == key.architecture ? "sm_" : "compute_") + known);
    }
    Toolkit.headers().forEach(folder -> options.add("--include-path=" + folder));
    return options;
  }

  private static int newestKnownUpTo(int architecture) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment known = arena.allocate(JAVA_INT, Rtc.ARCHITECTURE_COUNT.make());
      Rtc.ARCHITECTURES.call(known.address());
      return Arrays.stream(known.toArray(JAVA_INT))
          .filter(each -> each <= architecture)
          .max()
          .orElseThrow(
              () ->
                  new DeviceException(
                      "%s no longer compiles for sm_%s; set WEIR_NVRTC_LIBRARY to an older one"
                          .formatted(Libraries.NVRTC.require(), architecture)));
    }
  }

  private static byte[] fetch(Rtc size, Rtc content, long program) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(size.ask(program));
      if (bytes.byteSize() > 0) {
        content.call(program, bytes.address());
      }
      return bytes.toArray(JAVA_BYTE);
    }
  }
}
