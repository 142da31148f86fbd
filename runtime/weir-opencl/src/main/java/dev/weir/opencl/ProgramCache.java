package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.base.cache.LruCache;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.spi.Body;
import java.lang.foreign.Arena;
import java.util.List;

/**
 * Builds and caches a context's {@code cl_program}s. Kernels with the same source share one. It
 * outlives them, so reloading a model builds nothing.
 */
final class ProgramCache {
  /** A kernel keeps its program alive, so an eviction costs at most a second build. */
  private static final int MAX_PROGRAMS = 256;

  private static final int KERNEL_NAMES = 0x1168;
  private static final int BUILD_LOG = 0x1183;

  private record BuildKey(String source, String options) {}

  private final NativeContext context;
  private final LruCache<BuildKey, Long> programs =
      new LruCache<>(MAX_PROGRAMS, Cl.RELEASE_PROGRAM::release);

  ProgramCache(NativeContext context) {
    this.context = context;
  }

  /** Creates a {@code cl_kernel}, which the caller must release. */
  synchronized long createKernel(Kernel kernel, Body.OpenCl body) {
    var key = new BuildKey(body.source(), body.options());
    Long program = programs.get(key);
    if (program == null) {
      program = build(kernel, key);
      programs.put(key, program);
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
      return Cl.CREATE_KERNEL.create(program, arena.allocateFrom(body.entry()).address());
    }
  }

  synchronized void close() {
    programs.clear();
  }

  private long build(Kernel kernel, BuildKey key) {
    long device = context.device.id();
    try (Arena arena = Arena.ofConfined()) {
      long sources =
          arena.allocateFrom(JAVA_LONG, arena.allocateFrom(key.source).address()).address();
      long program = Cl.CREATE_PROGRAM.create(context.handle, 1, sources, 0);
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
                    context.deviceName,
                    ClErrors.name(status),
                    Cl.GET_BUILD_INFO.queryText(program, device, BUILD_LOG)));
      } finally {
        Cl.RELEASE_PROGRAM.release(program);
      }
    }
  }
}
