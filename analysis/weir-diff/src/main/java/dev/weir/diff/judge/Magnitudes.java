package dev.weir.diff.judge;

import dev.weir.diff.source.Entry;
import dev.weir.tensor.data.Cursor;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.Summary;
import dev.weir.tensor.data.Value;
import java.io.IOException;

/** Restates a tensor's statistics as msprobe takes those of a complex one: of its magnitudes. */
final class Magnitudes {
  private Magnitudes() {}

  /** Without the elements, only the norm and the checksum carry over. */
  static Entry.Statistics of(Entry.Known known, Entry.Statistics own) throws IOException {
    if (own.ofMagnitudes()) {
      return own;
    }
    Summary summary = own.summary();
    Summary.NonFinite odd = summary.nonFinite();
    Double norm = odd == null || odd.all() == 0 ? summary.norm() : null;
    if (!(known instanceof Entry.Elements(StoredTensor tensor, _)) || tensor.length() == 0) {
      return restated(own, new Summary(null, null, null, norm, null, null, summary.checksum()));
    }
    double least = Double.POSITIVE_INFINITY;
    double greatest = 0;
    double sum = 0;
    try (var cursor = new Cursor(tensor, 0, tensor.length())) {
      while (cursor.advance()) {
        for (int i = 0; i < cursor.block.length; i++) {
          double magnitude = Math.hypot(cursor.block.real(i), cursor.block.imaginary(i));
          least = Math.min(least, magnitude);
          greatest = Math.max(greatest, magnitude);
          sum += magnitude;
        }
      }
    }
    return restated(
        own,
        new Summary(
            new Value.Real(least),
            new Value.Real(greatest),
            new Value.Real(sum),
            norm,
            null,
            null,
            summary.checksum()));
  }

  private static Entry.Statistics restated(Entry.Statistics own, Summary summary) {
    return new Entry.Statistics(own.type(), own.shape(), summary, true);
  }
}
