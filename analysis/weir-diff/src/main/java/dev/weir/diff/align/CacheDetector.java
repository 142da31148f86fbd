package dev.weir.diff.align;

import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Finds the forward passes in which only one run used a KV cache. A shorter input is not enough,
 * since a truncated batch has that too: it must be the end of the longer one, in a step with no
 * training, and something else must show that a sequence is being extended.
 */
final class CacheDetector {
  private static final Pattern CACHE_NAME = Pattern.compile("(?i)cache|past");

  /** The windows of one step, by the expected run's position at which each starts. */
  static final class Windows {
    private final NavigableMap<Long, Optional<CacheWindow>> byStart = new TreeMap<>();

    @Nullable CacheWindow at(TensorEntry expected) {
      var found = byStart.floorEntry(expected.position().order());
      return found == null ? null : found.getValue().orElse(null);
    }

    boolean isEmpty() {
      return byStart.values().stream().allMatch(Optional::isEmpty);
    }
  }

  /** One forward pass, by the input that holds its sequence. */
  private record Pass(StepPair step, Link input, @Nullable CacheWindow window) {}

  private final Alignment alignment;
  private final TensorDistance distance;

  CacheDetector(Alignment alignment, TensorDistance distance) {
    this.alignment = alignment;
    this.distance = distance;
  }

  /** The windows of each of one process's steps. */
  Map<StepPair, Windows> detect(List<StepPair> steps) throws IOException {
    List<Pass> passes =
        passesOf(
            steps.stream()
                .filter(
                    step ->
                        !step.expected.has(TensorRole.LOSS) && !step.actual.has(TensorRole.LOSS))
                .toList());
    var accepted = new ArrayList<Optional<CacheWindow>>();
    for (int i = 0; i < passes.size(); i++) {
      CacheWindow window = passes.get(i).window;
      boolean follows = i > 0 && follows(passes.get(i - 1), passes.get(i));
      // After a fault the runs may choose different tokens, so later passes need not match.
      boolean continues = follows && accepted.get(i - 1).isPresent();
      if (window == null || !(continues || startsDecoding(passes, i, window))) {
        accepted.add(Optional.empty());
        continue;
      }
      if (follows && passes.get(i - 1).window == null) {
        accepted.set(i - 1, Optional.of(window.prefill()));
      }
      accepted.add(Optional.of(window));
    }
    var windows = new HashMap<StepPair, Windows>();
    steps.forEach(step -> windows.put(step, new Windows()));
    for (int i = 0; i < passes.size(); i++) {
      Pass pass = passes.get(i);
      var byStart = windows.computeIfAbsent(pass.step, _ -> new Windows()).byStart;
      byStart.put(byStart.isEmpty() ? Long.MIN_VALUE : startOf(pass), accepted.get(i));
    }
    return windows;
  }

  /** The passes go by the earliest input of a step that is ever shorter in one run. */
  private List<Pass> passesOf(List<StepPair> steps) {
    var passes = new ArrayList<Pass>();
    String name =
        steps.stream()
            .flatMap(step -> inputsOf(step).stream())
            .filter(link -> CacheWindow.of(link) != null)
            .min(Comparator.comparingLong(link -> link.expected().position().order()))
            .map(link -> UniqueNames.withoutSuffixes(link.expected().name()))
            .orElse(null);
    for (StepPair step : name == null ? List.<StepPair>of() : steps) {
      for (Link link : inputsOf(step)) {
        if (UniqueNames.withoutSuffixes(link.expected().name()).equals(name)) {
          passes.add(new Pass(step, link, CacheWindow.of(link)));
        }
      }
    }
    return passes;
  }

  private List<Link> inputsOf(StepPair step) {
    var links = new ArrayList<Link>();
    for (TensorEntry entry : step.expected.entries) {
      Link link = alignment.ofExpected(entry);
      if (link != null
          && entry.provenance().role() == TensorRole.INPUT
          && StepPair.hasPlainValues(link.actual())) {
        links.add(link);
      }
    }
    return links;
  }

  private static long startOf(Pass pass) {
    ModuleCall call = pass.step.expected.callOf(pass.input.expected());
    return call == null ? pass.input.expected().position().order() : call.start;
  }

  private boolean startsDecoding(List<Pass> passes, int index, CacheWindow window)
      throws IOException {
    Pass pass = passes.get(index);
    Link narrowed = window.narrow(pass.input);
    boolean hasValues = narrowed != null;
    if (narrowed != null && distance.of(narrowed) > CallAligner.SAME_INPUT) {
      return false;
    }
    boolean grows =
        (index > 0 && follows(passes.get(index - 1), pass))
            || (index + 1 < passes.size() && follows(pass, passes.get(index + 1)));
    if (window.axis() == 0) {
      return grows && hasValues; // more likely the batch axis
    }
    boolean oneToken =
        hasValues && window.fresh() == 1 && pass.input.expected().numeric().type().isIntegral();
    return grows || oneToken || refersToEarlierPositions(pass, window);
  }

  /** Whether a pass extends the sequence of the one before it by its new positions. */
  private static boolean follows(Pass earlier, Pass later) {
    CacheWindow window = later.window;
    if (window == null) {
      return false;
    }
    var shape = new ArrayList<>(window.uncachedSide(later.input).numeric().shape());
    shape.set(window.axis(), window.cached());
    return shape.equals(window.uncachedSide(earlier.input).numeric().shape());
  }

  /** Whether the shorter run passes a cache, a mask for the whole sequence, or later positions. */
  private boolean refersToEarlierPositions(Pass pass, CacheWindow window) throws IOException {
    List<Long> whole = window.uncachedSide(pass.input).numeric().shape();
    StepTensors cached = window.actualIsCached() ? pass.step.actual : pass.step.expected;
    for (TensorEntry entry : cached.entries) {
      List<Long> shape = entry.numeric().shape();
      if (entry.provenance().role() == TensorRole.INPUT
          && ((CACHE_NAME.matcher(entry.name()).find() && shape.contains(window.cached()))
              || (entry.name().contains("mask")
                  && shape.equals(whole.subList(0, window.axis() + 1)))
              || (entry.name().contains("pos") && countsNewPositions(entry, window)))) {
        return true;
      }
    }
    return false;
  }

  private boolean countsNewPositions(TensorEntry entry, CacheWindow window) throws IOException {
    if (!entry.numeric().type().isIntegral() || Shapes.length(entry.numeric().shape()) == 0) {
      return false;
    }
    Summary summary = distance.summaryOf(entry);
    return is(summary.min(), window.cached()) && is(summary.max(), window.length() - 1);
  }

  static boolean is(@Nullable Scalar scalar, long value) {
    return scalar != null && (long) scalar.real() == value;
  }
}
