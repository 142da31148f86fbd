package dev.weir.report;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.load.RunResults;
import dev.weir.results.run.SourceRoots;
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
import java.util.function.Function;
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
  private static final class FrameSyntax {
    static final Pattern PATTERN =
        Pattern.compile(
            "(.+?\\.(?:java|kt|scala|groovy|clj|py|c|cc|cpp|cxx|h|hpp|cu|cuh|cl|rs|go|f90|jl)):([0-9]{1,9})(?:[: ].*)?");

    private FrameSyntax() {}
  }

  /**
   * A line of source.
   *
   * @param requested whether it is the one that was asked for
   */
  public record SourceLine(int number, String text, boolean requested) {}

  private final List<Path> roots;
  private final Instant notAfter;
  private final Map<String, List<String>> files = new HashMap<>();

  /** Looks under some folders, and under their usual source subfolders. */
  public SourceLocator(SourceRoots sources) {
    roots = List.copyOf(sources.folders());
    notAfter = sources.notAfter();
  }

  /**
   * A locator for each of a run's traces. Traces with the same roots share one, and so its cache.
   */
  public static Function<CheckedTrace, SourceLocator> forTracesOf(RunResults run) {
    var locators = new HashMap<SourceRoots, SourceLocator>();
    return trace -> locators.computeIfAbsent(run.sourcesOf(trace), SourceLocator::new);
  }

  /** The line that a frame names, without its indent. */
  public Optional<String> line(String frame) {
    return around(frame, 0).stream().findFirst().map(line -> line.text.strip());
  }

  /** That line, with {@code context} more on either side. Empty if it cannot be quoted. */
  public List<SourceLine> around(String frame, int context) {
    Matcher parts = FrameSyntax.PATTERN.matcher(frame);
    if (frame.length() > MAX_FRAME_CHARS || !parts.matches()) {
      return List.of();
    }
    List<String> lines = files.computeIfAbsent(parts.group(1), this::read);
    int requested = Integer.parseInt(parts.group(2));
    if (requested < 1 || requested > lines.size()) {
      return List.of();
    }
    return IntStream.rangeClosed(
            Math.max(1, requested - context), Math.min(lines.size(), requested + context))
        .mapToObj(
            number -> new SourceLine(number, shortened(lines.get(number - 1)), number == requested))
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
    Matcher parts = FrameSyntax.PATTERN.matcher(frame);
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
      // The finding is still reported, without its source.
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
