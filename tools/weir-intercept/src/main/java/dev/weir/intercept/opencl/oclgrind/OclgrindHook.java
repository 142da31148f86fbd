package dev.weir.intercept.opencl.oclgrind;

import dev.weir.base.process.DefaultDevice;
import dev.weir.intercept.Attachment;
import dev.weir.intercept.Hook;
import dev.weir.schedule.SchedulePlan;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes the Oclgrind simulator a program's only OpenCL platform, and reports the faults that it
 * finds inside kernels. It must come after the OpenCL hook, whose environment it narrows.
 *
 * @param library Oclgrind's driver for the ICD loader
 */
public record OclgrindHook(Path library) implements Hook {
  private static final String LIBRARY_VARIABLE = "WEIR_OCLGRIND_LIBRARY";
  private static final String LIBRARY = "liboclgrind-rt-icd.so";

  /**
   * Uses the library that the environment names, or else the one that is installed.
   *
   * @throws IOException if there is none
   */
  public static OclgrindHook find(Map<String, String> environment) throws IOException {
    String named = environment.get(LIBRARY_VARIABLE);
    Stream<Path> candidates =
        named != null
            ? Stream.of(Path.of(named))
            : Stream.of("/usr/lib/oclgrind", "/usr/lib64", "/usr/lib", "/usr/local/lib")
                .map(folder -> Path.of(folder, LIBRARY));
    return candidates
        .filter(Files::isRegularFile)
        .map(file -> new OclgrindHook(file.toAbsolutePath()))
        .findFirst()
        .orElseThrow(
            () ->
                new IOException(
                    "--oclgrind: %s is not found; install the package oclgrind, or set %s to its path"
                        .formatted(named == null ? LIBRARY : named, LIBRARY_VARIABLE)));
  }

  @Override
  public Attachment attach(@Nullable SchedulePlan plan) throws IOException {
    return new OclgrindAttachment(library);
  }

  /** A program on Weir's runtime uses the simulator too. */
  @Override
  public Map<String, String> variables() {
    return Map.of(DefaultDevice.VARIABLE, "opencl");
  }
}
