package dev.weir.sanitizer;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One event's part in a finding.
 *
 * @param action what it did, in a word: {@code read}, {@code write}, {@code free} and so on
 * @param line its line in the trace, or for live events its number, counted from 1
 * @param firstLine the same, unless the sanitizer folded a run of like commands to save memory: the
 *     one meant then lies from here to {@code line}
 * @param name the command's name
 * @param stream its stream, or null for the host
 * @param site its source frames, innermost first
 */
public record Call(
    String action,
    long line,
    long firstLine,
    @Nullable String name,
    @Nullable String stream,
    List<String> site) {
  /** Copies the site. */
  public Call {
    site = List.copyOf(site);
  }
}
