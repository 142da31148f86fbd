package dev.weir.results.run;

import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where to look for the source files that a trace's call sites name.
 *
 * @param folders searched in this order
 * @param notAfter a file that changed after this time is not quoted, since its lines may have moved
 */
public record SourceRoots(List<Path> folders, Instant notAfter) {
  /** The working directory, however new its files are. */
  public static SourceRoots workingDirectory() {
    return new SourceRoots(List.of(Path.of("").toAbsolutePath()), Instant.MAX);
  }

  /** A copy that searches these folders first. */
  public SourceRoots precededBy(List<Path> first) {
    return new SourceRoots(Stream.concat(first.stream(), folders.stream()).toList(), notAfter);
  }
}
