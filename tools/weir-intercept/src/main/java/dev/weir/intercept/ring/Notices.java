package dev.weir.intercept.ring;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.DirectoryIteratorException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.ThreadLocalRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Collects the {@link Notice}s that {@code notice.c} leaves as files in the run directory.
 *
 * @param prefix starts each name, since the Weirs of several ranks may share the directory
 */
public record Notices(Path folder, String prefix) {
  private static final Pattern PID_AND_KIND = Pattern.compile("([0-9]{1,18})\\.([a-z-]+)");
  private static final int MAX_BYTES = 4_096;

  /** Chooses a prefix that no other run or hook has. */
  public static Notices in(Path folder) {
    return new Notices(folder, ".notice-%x-".formatted(ThreadLocalRandom.current().nextLong()));
  }

  /** Removes the files that are there now, and returns their notices in the order of their pids. */
  public List<Notice> collect() throws IOException {
    var notices = new ArrayList<Notice>();
    try (var files = Files.newDirectoryStream(folder, prefix + "*")) {
      for (Path file : files) {
        Matcher name =
            PID_AND_KIND.matcher(file.getFileName().toString().substring(prefix.length()));
        if (name.matches()) {
          notices.add(
              new Notice(Long.parseLong(name.group(1)), name.group(2), readAndDelete(file)));
        }
      }
    } catch (DirectoryIteratorException failure) {
      throw failure.getCause();
    }
    notices.sort(Comparator.comparingLong(Notice::pid));
    return notices;
  }

  private static String readAndDelete(Path file) throws IOException {
    try (InputStream in = Files.newInputStream(file)) {
      return new String(in.readNBytes(MAX_BYTES), StandardCharsets.UTF_8);
    } finally {
      Files.delete(file);
    }
  }
}
