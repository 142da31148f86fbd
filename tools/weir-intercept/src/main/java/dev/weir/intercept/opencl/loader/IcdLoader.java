package dev.weir.intercept.opencl.loader;

import dev.weir.intercept.symbol.ElfFile;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;

/**
 * What a {@code libOpenCL.so} supports, found without running it: a library that obeys an
 * environment variable has that variable's name among its bytes.
 *
 * @param machine its ELF class and processor
 * @param findsDrivers whether it is an ICD loader, and not a driver under that name
 * @param takesFileNames whether it loads the drivers that {@code OCL_ICD_FILENAMES} lists
 */
public record IcdLoader(
    Path file, String machine, boolean hasLayers, boolean findsDrivers, boolean takesFileNames) {
  static final String FILE_NAMES = "OCL_ICD_FILENAMES";

  /** No loader is nearly this large. */
  private static final int MAX_BYTES = 8 << 20;

  private static final int CLASS_OFFSET = 4;
  private static final int MACHINE_OFFSET = 18;

  /** Empty if there is no ELF file at that path. */
  public static Optional<IcdLoader> read(String path) {
    try {
      Path file = Path.of(path).toRealPath();
      if (!Files.isRegularFile(file)) {
        return Optional.empty();
      }
      try (InputStream in = Files.newInputStream(file)) {
        String bytes = new String(in.readNBytes(MAX_BYTES), StandardCharsets.ISO_8859_1);
        return bytes.startsWith("\177ELF") && bytes.length() >= MACHINE_OFFSET + 2
            ? Optional.of(
                new IcdLoader(
                    file,
                    bytes.charAt(CLASS_OFFSET)
                        + bytes.substring(MACHINE_OFFSET, MACHINE_OFFSET + 2),
                    bytes.contains("OPENCL_LAYERS"),
                    bytes.contains("/etc/OpenCL/vendors"),
                    bytes.contains(FILE_NAMES)))
            : Optional.empty();
      }
    } catch (IOException | InvalidPathException _) {
      return Optional.empty();
    }
  }

  /** For a loader with no layers, the cause and the remedy. */
  public String explainMissingLayers() {
    return "its OpenCL loader, %s, has no layers: it never reads $OPENCL_LAYERS. Put ocl-icd 2.3 or later, or Khronos's loader, in its place, as with LD_PRELOAD"
        .formatted(file);
  }

  /** Whether a program would find here every function and driver that it finds in the other. */
  boolean canReplace(IcdLoader other, boolean fileNamesAreSet) {
    return hasLayers
        && other.findsDrivers
        && (takesFileNames || !other.takesFileNames || !fileNamesAreSet)
        && ElfFile.exports(file)
            .containsAll(
                ElfFile.exports(other.file).stream()
                    .filter(name -> name.startsWith("cl"))
                    .toList());
  }
}
