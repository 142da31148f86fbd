package dev.weir.report;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Finds the source line that a frame such as {@code Main.java:12} names. For one thread. */
public final class Sources {
  private static final long MAX_FILE_BYTES = 16 << 20;
  private static final int MAX_LINE_CHARS = 160;
  private static final int MAX_FRAME_CHARS = 4096;
  private static final List<String> LAYOUTS = List.of("", "src/main/java", "src/test/java", "src");

  /**
   * Only source files are quoted, so that a trace from elsewhere cannot print any file it likes.
   */
  private static final class Frame {
    static final Pattern PATTERN =
        Pattern.compile(
            "(.+?\\.(?:java|kt|scala|groovy|clj|py|c|cc|cpp|cxx|h|hpp|cu|cuh|cl|rs|go|f90|jl)):([0-9]{1,9})(?:[: ].*)?");

    private Frame() {}
  }

  private final List<Path> roots;
  private final Instant notAfter;
  private final Map<String, List<String>> files = new HashMap<>();

  /**
   * Looks under some folders, and under their usual source folders.
   *
   * @param notAfter a file changed after this is not quoted, since its lines may have moved
   */
  public Sources(List<Path> roots, Instant notAfter) {
    this.roots = List.copyOf(roots);
    this.notAfter = notAfter;
  }

  Optional<String> line(String frame) {
    Matcher parts = Frame.PATTERN.matcher(frame);
    if (frame.length() > MAX_FRAME_CHARS || !parts.matches()) {
      return Optional.empty();
    }
    List<String> lines = files.computeIfAbsent(parts.group(1), this::read);
    int index = Integer.parseInt(parts.group(2)) - 1;
    if (index < 0 || index >= lines.size()) {
      return Optional.empty();
    }
    String line = lines.get(index).strip().replace('\t', ' ');
    return Optional.of(
        line.length() <= MAX_LINE_CHARS ? line : line.substring(0, MAX_LINE_CHARS) + "...");
  }

  private List<String> read(String name) {
    try {
      Optional<Path> file = find(Path.of(name));
      if (file.isEmpty()
          || Files.size(file.get()) > MAX_FILE_BYTES
          || Files.getLastModifiedTime(file.get()).toInstant().isAfter(notAfter)) {
        return List.of();
      }
      return new String(Files.readAllBytes(file.get()), StandardCharsets.UTF_8).lines().toList();
    } catch (IOException | InvalidPathException _) {
      // The finding stands without its quotation.
      return List.of();
    }
  }

  private Optional<Path> find(Path name) {
    Path folders = name.getParent();
    for (Path root : roots) {
      // A program's own folder is the end of its package's path, not the start.
      if (folders != null
          && root.endsWith(folders)
          && Files.isRegularFile(root.resolve(name.getFileName()))) {
        return Optional.of(root.resolve(name.getFileName()));
      }
      for (String layout : LAYOUTS) {
        Path file = root.resolve(layout).resolve(name);
        if (Files.isRegularFile(file)) {
          return Optional.of(file);
        }
      }
    }
    return Optional.empty();
  }
}
