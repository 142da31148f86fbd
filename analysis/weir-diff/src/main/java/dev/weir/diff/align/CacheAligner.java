package dev.weir.diff.align;

import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.io.IOException;
import java.util.regex.Pattern;

/** Narrows the pairs of a cached pass to the positions that both runs computed. */
final class CacheAligner {
  /** Not every name with "cache": a rotary embedding's {@code cos_cached} must still agree. */
  private static final Pattern KV_CACHE =
      Pattern.compile(
          "(?i)(^|[._])((k|v|kv|keys?|values?)_?cache|cache_?(k|v|keys?|values?|pos)|past_key_values?)($|[._#])");

  private final Alignment alignment;
  private final TensorDistance distance;

  CacheAligner(Alignment alignment, TensorDistance distance) {
    this.alignment = alignment;
    this.distance = distance;
  }

  void align(StepPair step, CacheDetector.Windows windows) throws IOException {
    for (TensorEntry entry : step.expected.entries) {
      Link link = alignment.ofExpected(entry);
      CacheWindow window = windows.at(entry);
      if (link == null || window == null || !StepPair.hasPlainValues(link.actual())) {
        continue;
      }
      TensorRole role = entry.provenance().role();
      if (role != TensorRole.PARAMETER && isCacheState(link, window)) {
        alignment.setAside(link, Inference.LAST_POSITIONS);
      } else if (!link.hasEqualShapes()
          && (role == TensorRole.INPUT || role == TensorRole.OUTPUT || role == null)) {
        Link narrowed = window.narrow(link);
        if (narrowed != null) {
          alignment.add(narrowed);
        } else if (window.explains(link)) {
          alignment.setAside(link, Inference.LAST_POSITIONS);
        }
      }
    }
  }

  /**
   * Whether a pair holds the cache as a pass found it, or the position at which the pass starts.
   */
  private boolean isCacheState(Link link, CacheWindow window) throws IOException {
    TensorEntry entry = link.expected();
    if (entry.provenance().role() == TensorRole.OUTPUT || distance.agrees(link)) {
      return false;
    }
    if (KV_CACHE.matcher(entry.name()).find()) {
      return true;
    }
    return link.hasEqualShapes()
        && entry.numeric().type().isIntegral()
        && entry.numeric().shape().size() <= 1
        && Shapes.length(entry.numeric().shape()) == 1
        && CacheDetector.is(distance.summaryOf(window.uncachedSide(link)).max(), 0)
        && CacheDetector.is(distance.summaryOf(window.cachedSide(link)).max(), window.cached());
  }
}
