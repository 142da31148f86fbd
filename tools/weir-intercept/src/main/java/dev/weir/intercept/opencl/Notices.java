package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.loader.IcdLoader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The files by which processes with no connection to Weir say that they use OpenCL. {@code
 * notice.c} writes them.
 *
 * @param prefix starts each name, since several ranks' Weirs may share the folder
 */
record Notices(Path folder, String prefix) {
  private static final Pattern REST_OF_NAME =
      Pattern.compile("([0-9]{1,18})\\.(unrecorded|loader)");
  private static final int MOST_BYTES = 4_096;

  static Notices in(Path folder) {
    return new Notices(folder, ".opencl-%x-".formatted(ThreadLocalRandom.current().nextLong()));
  }

  /** Removes the files, and gives the processes whose calls were not recorded. */
  List<Untraced> collect() throws IOException {
    var untraced = new ArrayList<Untraced>();
    var loaders = new HashMap<String, Optional<String>>();
    try (var files = Files.newDirectoryStream(folder, prefix + "*")) {
      for (Path file : files) {
        Matcher name =
            REST_OF_NAME.matcher(file.getFileName().toString().substring(prefix.length()));
        if (name.matches()) {
          String text = take(file);
          boolean ofLoader = name.group(2).equals("loader");
          Optional<String> why =
              ofLoader
                  ? loaders.computeIfAbsent(text, Notices::faultOfLoader)
                  : Optional.of(text.isEmpty() ? "it had no descriptor or disk space left" : text);
          why.ifPresent(
              reason ->
                  untraced.add(new Untraced(Long.parseLong(name.group(1)), reason, ofLoader)));
        }
      }
    } catch (DirectoryIteratorException failure) {
      throw failure.getCause();
    }
    untraced.sort(Comparator.comparingLong(Untraced::pid));
    return untraced;
  }

  private static String take(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MOST_BYTES), StandardCharsets.UTF_8);
    } finally {
      Files.delete(file);
    }
  }

  private static Optional<String> faultOfLoader(String path) {
    Optional<IcdLoader> loader = IcdLoader.read(path);
    if (loader.isEmpty()) {
      return Optional.of("its OpenCL loader did not start Weir's layer: " + path);
    }
    return loader.filter(each -> !each.hasLayers()).map(IcdLoader::explainMissingLayers);
  }
}
