package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import java.lang.foreign.Arena;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/**
 * A context's built programs. Kernels from one source share one, and it outlasts them, so that a
 * model which is loaded again builds nothing.
 */
final class ProgramCache {
  /** A kernel keeps its program alive, so dropping one here costs at most a second build. */
  private static final int KEPT = 256;

  private static final int KERNEL_NAMES = 0x1168;
  private static final int BUILD_LOG = 0x1183;

  private record Key(String source, String options) {}

  private final ClContext context;
  private final SequencedMap<Key, Long> programs = new LinkedHashMap<>(16, 0.75f, true);

  ProgramCache(ClContext context) {
    this.context = context;
  }

  /** A new kernel object, for the caller to release. */
  synchronized long kernel(Kernel kernel, Body.OpenCl body) {
    var key = new Key(body.source(), body.options());
    long program = programs.computeIfAbsent(key, _ -> build(kernel, key));
    if (programs.size() > KEPT) {
      Cl.RELEASE_PROGRAM.release(programs.pollFirstEntry().getValue());
    }
    String names = Cl.GET_PROGRAM_INFO.queryText(program, KERNEL_NAMES);
    if (!List.of(names.split(";", -1)).contains(body.entry())) {
      throw new DeviceException(
          "the OpenCL source of %s has no kernel named `%s`; %s"
              .formatted(
                  kernel,
                  body.entry(),
                  names.isEmpty()
                      ? "it has none at all"
                      : "it has "
                          + names.replace(";", ", ")
                          + ", and opencl(source, entry, options) names one"));
    }
    try (Arena arena = Arena.ofConfined()) {
      return Cl.CREATE_KERNEL.make(program, arena.allocateFrom(body.entry()).address());
    }
  }

  synchronized void close() {
    programs.values().forEach(Cl.RELEASE_PROGRAM::release);
    programs.clear();
  }

  private long build(Kernel kernel, Key key) {
    long device = context.device.id();
    try (Arena arena = Arena.ofConfined()) {
      long sources =
          arena.allocateFrom(JAVA_LONG, arena.allocateFrom(key.source).address()).address();
      long program = Cl.CREATE_PROGRAM.make(context.handle, 1, sources, 0);
      long options = arena.allocateFrom(("-cl-kernel-arg-info " + key.options).strip()).address();
      int status =
          Cl.BUILD_PROGRAM.status(
              program, 1, arena.allocateFrom(JAVA_LONG, device).address(), options, 0, 0);
      if (status == 0) {
        return program;
      }
      try {
        throw new DeviceException(
            "%s does not build for device %s: %s\n%s"
                .formatted(
                    kernel,
                    context.name,
                    Status.name(status),
                    Cl.GET_BUILD_INFO.queryText(program, device, BUILD_LOG)));
      } finally {
        Cl.RELEASE_PROGRAM.release(program);
      }
    }
  }
}
