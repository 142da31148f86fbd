package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.binding.NativeMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Pattern;

/** Compiles CUDA C++ to a cubin or PTX with NVRTC. */
final class NvrtcCompiler {
  /** Everything that determines the compiler's output. */
  record CompileRequest(String source, String entry, String options, int architecture) {}

  private NvrtcCompiler() {}

  /** Compiles a source that ends with the assertions of {@code signature}. */
  static ModuleImage compile(CompileRequest request, SignatureCheck signature) {
    NvrtcToolkit.preloadBuiltins();
    try (Arena arena = Arena.ofConfined()) {
      long source = arena.allocateFrom(request.source).address();
      long program =
          Rtc.CREATE.callOutFirst(source, arena.allocateFrom("source.cu").address(), 0, 0, 0);
      try {
        long entry = arena.allocateFrom(request.entry).address();
        Rtc.ADD_NAME.call(program, entry);
        long[] options =
            optionsOf(request).stream()
                .mapToLong(each -> arena.allocateFrom(each).address())
                .toArray();
        int status =
            Rtc.COMPILE.status(
                program, options.length, arena.allocateFrom(JAVA_LONG, options).address());
        if (status != 0) {
          String log =
              new String(readOutput(Rtc.LOG_SIZE, Rtc.LOG, program), UTF_8)
                  .replace("\0", "")
                  .strip();
          throw new DeviceException(
              signature
                  .mismatchIn(log)
                  .orElse(
                      "nvrtcCompileProgram failed with "
                          + Rtc.COMPILE.describeStatus(status)
                          + ":\n"
                          + log));
        }
        byte[] cubin = readOutput(Rtc.CUBIN_SIZE, Rtc.CUBIN, program);
        return new ModuleImage(
            MemorySegment.ofArray(
                cubin.length > 0 ? cubin : readOutput(Rtc.PTX_SIZE, Rtc.PTX, program)),
            NativeMemory.stringAt(Rtc.LOWERED_NAME.callOutLast(program, entry)));
      } finally {
        var _ = Rtc.DESTROY.status(arena.allocateFrom(JAVA_LONG, program).address());
      }
    }
  }

  /**
   * Targets a cubin if NVRTC knows the GPU, since an older driver cannot read a newer NVRTC's PTX.
   */
  private static List<String> optionsOf(CompileRequest request) {
    var options = new ArrayList<String>();
    Pattern.compile("\\S+")
        .matcher(request.options)
        .results()
        .forEach(word -> options.add(word.group()));
    if (options.stream().noneMatch(word -> word.matches("(-arch|--gpu-architecture)\\b.*"))) {
      int supported = newestSupportedUpTo(request.architecture);
      options.add(
          "--gpu-architecture="
              + (supported == request.architecture ? "sm_" : "compute_")
              + supported);
    }
    NvrtcToolkit.headers().forEach(folder -> options.add("--include-path=" + folder));
    return options;
  }

  private static int newestSupportedUpTo(int architecture) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment supported = arena.allocate(JAVA_INT, Rtc.ARCHITECTURE_COUNT.callOutFirst());
      Rtc.ARCHITECTURES.call(supported.address());
      return Arrays.stream(supported.toArray(JAVA_INT))
          .filter(each -> each <= architecture)
          .max()
          .orElseThrow(
              () ->
                  new DeviceException(
                      "%s no longer compiles for sm_%s; set WEIR_NVRTC_LIBRARY to an older one"
                          .formatted(NvrtcLibrary.INSTANCE.require(), architecture)));
    }
  }

  private static byte[] readOutput(Rtc size, Rtc content, long program) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(size.callOutLast(program));
      if (bytes.byteSize() > 0) {
        content.call(program, bytes.address());
      }
      return bytes.toArray(JAVA_BYTE);
    }
  }
}
