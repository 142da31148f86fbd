package dev.weir.report.timeline;

import dev.weir.run.CheckedTrace;
import dev.weir.sanitizer.Finding;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a page shows of one trace, from a single pass: its start, the steps around each finding, and
 * its memory.
 */
public final class Digest {
  private static final int OPENING = 120;
  private static final int BEFORE = 7;
  private static final int AFTER = 7;

  private final List<Step> opening = new ArrayList<>();
  private final NavigableMap<Long, Step> kept = new TreeMap<>();
  private final Map<Long, Step> byLine = new HashMap<>();
  private final Map<String, MemoryCurve> memory = new TreeMap<>();
  private final Deque<Step> recent = new ArrayDeque<>();
  private final Set<Long> marked;
  private long keepUntil = -1;
  private @Nullable Step last;
  private @Nullable String failure;

  private Digest(Set<Long> marked) {
    this.marked = marked;
  }

  /** Reads as much of a trace as can be read, for these of its findings. */
  public static Digest of(CheckedTrace trace, List<Finding> findings) {
    var digest = new Digest(StepReader.linesOf(findings));
    var listener =
        new StepReader.Listener() {
          @Override
          public void step(Step step) {
            digest.add(step);
          }

          @Override
          public void memory(String space, long bytes, Step step) {
            digest.memory.computeIfAbsent(space, _ -> new MemoryCurve()).add(bytes, step);
          }
        };
    try {
      new StepReader(digest.marked, listener).read(trace);
    } catch (NoSuchFileException _) {
      digest.failure = trace.file() + " is not there";
    } catch (IOException broken) {
      digest.failure = String.valueOf(broken.getMessage());
    }
    return digest;
  }

  /** Its first steps. */
  public List<Step> opening() {
    return opening;
  }

  /** Its last step, if it has any. */
  public Optional<Step> last() {
    return Optional.ofNullable(last);
  }

  /** The step of a finding's line, unless the stored trace stops before it. */
  public Optional<Step> at(long line) {
    return Optional.ofNullable(byLine.get(line));
  }

  /** The steps near some of those, in order. */
  public List<Step> around(List<Step> centres) {
    var near = new TreeMap<Long, Step>();
    centres.forEach(
        step -> near.putAll(kept.subMap(step.index() - BEFORE, true, step.index() + AFTER, true)));
    return List.copyOf(near.values());
  }

  /** A curve for each space. */
  public Map<String, MemoryCurve> memory() {
    return memory;
  }

  /** Why it could not be read to its end. */
  public Optional<String> failure() {
    return Optional.ofNullable(failure);
  }

  private void add(Step step) {
    last = step;
    if (step.index() < OPENING) {
      opening.add(step);
    }
    if (marked.contains(step.line())) {
      byLine.put(step.line(), step);
      recent.forEach(earlier -> kept.put(earlier.index(), earlier));
      keepUntil = step.index() + AFTER;
    }
    if (step.index() <= keepUntil) {
      kept.put(step.index(), step);
    }
    recent.add(step);
    if (recent.size() > BEFORE) {
      recent.remove();
    }
  }
}
