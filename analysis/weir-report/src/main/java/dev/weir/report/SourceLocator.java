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
import java.util.stream.IntStream;

/** Finds the source line that a frame such as {@code Main.java:12} names. For one thread. */
public final class SourceLocator {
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

  /**
   * A line of source.
   *
   * @param meant it is the one that was asked for
   */
  public record Line(int number, String text, boolean meant) {}

  private final List<Path> roots;
  private final Instant notAfter;
  private final Map<String, List<String>> files = new HashMap<>();

  /**
   * Looks under some folders, and under their usual source folders.
   *
   * @param notAfter a file changed after this is not quoted, since its lines may have moved
   */
  public SourceLocator(List<Path> roots, Instant notAfter) {
    this.roots = List.copyOf(roots);
    this.notAfter = notAfter;
  }

  /** The line that a frame names, without its indent. */
  public Optional<String> line(String frame) {
    return around(frame, 0).stream().findFirst().map(line -> line.text.strip());
  }

  /** That line, with so many on either side; or none. */
  public List<Line> around(String frame, int context) {
    Matcher parts = Frame.PATTERN.matcher(frame);
    if (frame.length() > MAX_FRAME_CHARS || !parts.matches()) {
      return List.of();
    }
    List<String> lines = files.computeIfAbsent(parts.group(1), this::read);
    int meant = Integer.parseInt(parts.group(2));
    if (meant < 1 || meant > lines.size()) {
      return List.of();
    }
    return IntStream.rangeClosed(
            Math.max(1, meant - context), Math.min(lines.size(), meant + context))
        .mapToObj(number -> new Line(number, shortened(lines.get(number - 1)), number == meant))
        .toList();
  }

  /** Whether a frame's file is there, and is not quoted because it is newer than the run. */
  public boolean hasChanged(String frame) {
    return file(frame)
        .filter(file -> Instant.ofEpochMilli(file.toFile().lastModified()).isAfter(notAfter))
        .isPresent();
  }

  /** The file that a frame names, as an absolute path, whether or not it has changed. */
  Optional<Path> file(String frame) {
    Matcher parts = Frame.PATTERN.matcher(frame);
    try {
      return frame.length() <= MAX_FRAME_CHARS && parts.matches()
          ? find(Path.of(parts.group(1))).map(file -> file.toAbsolutePath().normalize())
          : Optional.empty();
    } catch (InvalidPathException _) {
      return Optional.empty();
    }
  }

  private static String shortened(String whole) {
    String line = whole.stripTrailing().replace('\t', ' ');
    int end = line.length() - line.stripLeading().length() + MAX_LINE_CHARS;
    return line.length() <= end ? line : line.substring(0, end) + "...";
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
