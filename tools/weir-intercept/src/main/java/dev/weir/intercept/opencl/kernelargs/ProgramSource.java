package dev.weir.intercept.opencl.kernelargs;

import java.time.Instant;
import java.util.Map;

/**
 * OpenCL C, and all the other inputs of its build. A text has one char for each of its bytes.
 *
 * @param headers the texts that were passed for {@code #include}, by name
 * @param folder the working directory of the process that built it
 * @param version the device's {@code CL_DEVICE_VERSION}
 * @param extensions the device's, with spaces between them
 * @param built when the build ended, by the clock that stamps files
 */
public record ProgramSource(
    String text,
    String options,
    Map<String, String> headers,
    String folder,
    String version,
    String extensions,
    Instant built) {}
