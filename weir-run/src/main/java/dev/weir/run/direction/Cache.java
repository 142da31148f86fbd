package dev.weir.run.direction;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/**
 * What has been learned of kernels, in a file for each source. A line is a kernel's name and then a
 * name and a direction for each parameter, with tabs between. The last is the others' hash.
 */
record Cache(Path folder) {
  /** Raise this when the analysis would give another answer. */
  private static final String VERSION = "2";

  static String key(List<String> inputs) {
    try {
      var digest = MessageDigest.getInstance("SHA-256");
      digest.update(VERSION.getBytes(StandardCharsets.UTF_8));
      for (String input : inputs) {
        digest.update((input.length() + ":" + input).getBytes(StandardCharsets.UTF_8));
      }
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException absent) {
      throw new AssertionError("every JDK has SHA-256", absent);
    }
  }

  /** An entry that is missing or damaged has no kernels. */
  Map<String, List<Parameter>> read(String key) {
    List<String> lines;
    try {
      lines = new ArrayList<>(Files.readAllLines(folder.resolve(key)));
    } catch (IOException _) {
      return Map.of();
    }
    if (lines.isEmpty() || !lines.removeLast().equals(key(lines))) {
      return Map.of();
    }
    var kernels = new HashMap<String, List<Parameter>>();
    for (String line : lines) {
      String[] cells = line.split("\t", -1);
      var parameters = new ArrayList<Parameter>();
      for (int i = 1; i + 1 < cells.length; i += 2) {
        parameters.add(new Parameter(cells[i], Direction.valueOf(cells[i + 1])));
      }
      kernels.put(cells[0], parameters);
    }
    return kernels;
  }

  void write(String key, Map<String, List<Parameter>> kernels) {
    var lines = new ArrayList<String>();
    kernels.forEach(
        (kernel, parameters) -> {
          var line = new StringBuilder(kernel);
          parameters.forEach(
              each -> line.append('\t').append(each.name()).append('\t').append(each.direction()));
          lines.add(line.toString());
        });
    lines.add(key(lines));
    try {
      Path draft = Files.createTempFile(Files.createDirectories(folder), key, ".new");
      Files.move(Files.write(draft, lines), folder.resolve(key), StandardCopyOption.ATOMIC_MOVE);
    } catch (IOException _) {
      // Without a cache the next run is only slower.
    }
  }
}
