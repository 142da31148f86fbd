package dev.weir.intercept.opencl.kernelargs;

import dev.weir.base.text.Sha256;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.attribute.PosixFileAttributes;
import java.security.MessageDigest;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * Stores the analysis of kernels, in a file for each source. A line is a kernel's name and then a
 * name and an access mode for each parameter, with tabs between. The last line is a hash of the key
 * and the other lines, so an entry is trusted only under its own name.
 */
record AnalysisCache(Path folder) {
  /** Raise this when the analysis would give another answer. */
  private static final String VERSION = "3";

  private static final int MAX_BYTES = 64 << 20;

  /** Its owner is this user, who may have no name. OpenCL is traced on Linux alone. */
  private static final Path THIS_PROCESS = Path.of("/proc/self");

  static String key(List<String> inputs) {
    MessageDigest digest = Sha256.newDigest();
    digest.update(VERSION.getBytes(StandardCharsets.UTF_8));
    for (String input : inputs) {
      digest.update((input.length() + ":" + input).getBytes(StandardCharsets.UTF_8));
    }
    return HexFormat.of().formatHex(digest.digest());
  }

  /** An entry that is missing, damaged or another user's has no kernels. */
  Map<String, List<KernelParameter>> read(String key) {
    Path entry = folder.resolve(key);
    try {
      var file = Files.readAttributes(entry, PosixFileAttributes.class, LinkOption.NOFOLLOW_LINKS);
      if (!file.isRegularFile()
          || file.size() > MAX_BYTES
          || !file.owner().equals(Files.getOwner(THIS_PROCESS))) {
        return Map.of();
      }
      var lines = new ArrayList<>(Files.readAllLines(entry));
      return !lines.isEmpty() && lines.removeLast().equals(checksum(key, lines))
          ? parse(lines)
          : Map.of();
    } catch (IOException | IllegalArgumentException _) {
      return Map.of();
    }
  }

  private static String checksum(String key, List<String> lines) {
    return key(List.of(key, key(lines)));
  }

  private static Map<String, List<KernelParameter>> parse(List<String> lines) {
    var kernels = new HashMap<String, List<KernelParameter>>();
    for (String line : lines) {
      String[] cells = line.split("\t", -1);
      var parameters = new ArrayList<KernelParameter>();
      for (int i = 1; i + 1 < cells.length; i += 2) {
        parameters.add(new KernelParameter(cells[i], AccessMode.valueOf(cells[i + 1])));
      }
      kernels.put(cells[0], parameters);
    }
    return kernels;
  }

  void write(String key, Map<String, List<KernelParameter>> kernels) {
    var lines = new ArrayList<String>();
    kernels.forEach(
        (kernel, parameters) -> {
          var line = new StringBuilder(kernel);
          parameters.forEach(
              each -> line.append('\t').append(each.name()).append('\t').append(each.mode()));
          lines.add(line.toString());
        });
    lines.add(checksum(key, lines));
    try {
      Path temporary = Files.createTempFile(Files.createDirectories(folder), key, ".new");
      Files.move(
          Files.write(temporary, lines), folder.resolve(key), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException _) {
      // Without a cache the next run is only slower.
    }
  }
}
