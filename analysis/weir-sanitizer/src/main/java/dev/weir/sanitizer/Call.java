package dev.weir.sanitizer;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One of the events that a finding involves.
 *
 * @param action what it did, in a word: {@code read}, {@code write}, {@code free} and so on
 * @param line its line in the trace, or for live events its number, counted from 1
 * @param firstLine usually equal to {@code line}. If the sanitizer merged a run of similar commands
 *     to save memory, the command lies between {@code firstLine} and {@code line}
 * @param name the command's name
 * @param stream its stream, or null for the host
 * @param site its call stack, innermost frame first
 */
public record Call(
    String action,
    long line,
    long firstLine,
    @Nullable String name,
    @Nullable String stream,
    List<String> site) {
  /** Copies the call stack. */
  public Call {
    site = List.copyOf(site);
  }
}
